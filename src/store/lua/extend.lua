-- Renews a lease.
-- ARGV: id, token, the new lease in ms from now
-- Returns 1 if the lease still held.
if not leased_item(ARGV[1], ARGV[2]) then return 0 end
-- The removal comes first, since a full Redis refuses only a script's first write.
redis.call('ZREM', LEASES, ARGV[2])
redis.call('ZADD', LEASES, now + ARGV[3], ARGV[2])
return 1
