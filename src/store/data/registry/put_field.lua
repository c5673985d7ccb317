-- Sets a hash's field, unless that would make it too long.
-- ARGV: field, value, the most fields
-- Returns 1 if it is set.
if redis.call('HEXISTS', KEYS.hash, ARGV[1]) == 0 and redis.call('HLEN', KEYS.hash) >= tonumber(ARGV[3]) then return 0 end
redis.call('HSET', KEYS.hash, ARGV[1], ARGV[2])
return 1
