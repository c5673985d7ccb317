-- Deletes a page, and takes its views off the grand total.
-- KEYS: pages hash, ranking zset, grand total
-- ARGV: page id
-- Returns 1 if the page existed.
local views = redis.call('HGET', KEYS[1], ARGV[1])
if not views then return 0 end
redis.call('ZREM', KEYS[2], ARGV[1])
redis.call('DECRBY', KEYS[3], views)
return redis.call('HDEL', KEYS[1], ARGV[1])
