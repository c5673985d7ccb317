-- Makes an item that another program delayed ready now.
-- ARGV: the item
-- Returns 1 if it was still delayed.
if not redis.call('ZSCORE', KEYS.delayed, ARGV[1]) then return 0 end
redis.call('RPUSH', KEYS.ready, ARGV[1])
return redis.call('ZREM', KEYS.delayed, ARGV[1])
