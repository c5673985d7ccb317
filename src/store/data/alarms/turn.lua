-- Takes or renews a turn.
-- ARGV: the holder, ms to hold it
-- Returns nil if it was taken, else the ms that another has it for.
if (redis.call('GET', KEYS.turn) or ARGV[1]) ~= ARGV[1] then return math.abs(redis.call('PTTL', KEYS.turn)) end
redis.call('SET', KEYS.turn, ARGV[1], 'PX', ARGV[2])
