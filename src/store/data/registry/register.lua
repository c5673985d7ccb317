-- Adds a name to a registry, a zset with all scores 0, if it has room.
-- ARGV: name, most names
-- Returns 1 if the name is now registered.
if redis.call('ZSCORE', KEYS.registry, ARGV[1]) then return 1 end
if redis.call('ZCARD', KEYS.registry) >= tonumber(ARGV[2]) then return 0 end
return redis.call('ZADD', KEYS.registry, 0, ARGV[1])
