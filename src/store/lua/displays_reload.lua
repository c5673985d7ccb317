-- Asks a known display to reload.
-- ARGV: name, the time in ms
-- Returns 1 if the display is known.
if not redis.call('ZSCORE', KEYS.seen, ARGV[1]) then return 0 end
redis.call('ZADD', KEYS.reloads, ARGV[2], ARGV[1])
return 1
