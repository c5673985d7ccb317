-- Gives back a job that was not begun: it goes to the head of the list, and no attempt is spent.
-- ARGV: id, token
-- Returns 1 if the lease still held.
local item = leased_item(ARGV[1], ARGV[2])
if not item then return 0 end
write_though_full()
redis.call('LPUSH', KEYS.ready, item)
end_leases({ ARGV[2] })
return 1
