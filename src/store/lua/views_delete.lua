-- Deletes a page, and takes its views off the grand total.
-- KEYS: pages zset, grand total
-- ARGV: page id
-- Returns 1 if the page existed.
local views = redis.call('ZSCORE', KEYS[1], ARGV[1])
if not views then return 0 end
redis.call('DECRBY', KEYS[2], ('%d'):format(views))
return redis.call('ZREM', KEYS[1], ARGV[1])
