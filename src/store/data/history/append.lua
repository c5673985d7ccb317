-- Adds items to the journal, unless another instance has changed it.
-- ARGV: the first item and the length that this builds on, and the items
-- Returns whether it did.
if (redis.call('LINDEX', KEYS.journal, 0) or '') ~= ARGV[1] then return 0 end
if redis.call('LLEN', KEYS.journal) ~= tonumber(ARGV[2]) then return 0 end
redis.call('RPUSH', KEYS.journal, unpack(ARGV, 3))
-- A restored list may have come with an expiry, which would let Redis evict it.
redis.call('PERSIST', KEYS.journal)
return 1
