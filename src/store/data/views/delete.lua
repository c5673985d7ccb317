-- Deletes a page, and takes its views off the grand total.
-- ARGV: page id
-- Returns 1 if the page existed.
local views = redis.call('HGET', KEYS.pages, ARGV[1])
if not views then return 0 end
local bytes = math.max(stored_bytes() - page_bytes(ARGV[1]), 0)
redis.call('ZREM', KEYS.ranking, ARGV[1])
redis.call('SET', KEYS.bytes, bytes)
redis.call('DECRBY', KEYS.total, views)
return redis.call('HDEL', KEYS.pages, ARGV[1])
