-- Renews a lease.
-- ARGV: id, token, the new lease in ms from now
-- Returns 1 if the lease still held.
if not leased_item(ARGV[1], ARGV[2]) then return 0 end
write_though_full()
redis.call('ZADD', KEYS.leases, now + ARGV[3], ARGV[2])
return 1
