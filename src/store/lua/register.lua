-- Adds a name to a registry that has room.
-- KEYS: the registry, a zset with all scores 0
-- ARGV: name, most names
-- Returns 1 if the name is now registered.
if redis.call('ZSCORE', KEYS[1], ARGV[1]) then return 1 end
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then return 0 end
return redis.call('ZADD', KEYS[1], 0, ARGV[1])
