-- Sets a hash's field, if it still holds what was read.
-- ARGV: field, the value that was read, the new value
-- Returns 1 if it is set.
if redis.call('HGET', KEYS.hash, ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS.hash, ARGV[1], ARGV[3])
return 1
