-- Asks a known display to reload.
-- KEYS: state hash, seen zset, reloads zset
-- ARGV: name, the time in ms
-- Returns 1 if the display is known.
if not redis.call('ZSCORE', KEYS[2], ARGV[1]) then return 0 end
redis.call('ZADD', KEYS[3], ARGV[2], ARGV[1])
return 1
