-- Leases items from the head of the ready list.
-- ARGV: most items, lease in ms, token prefix (the nth item's token ends in n), the bytes that the
--       caller has room for
-- Returns the items. If they need more room, it leases none and returns their size.
local wanted, expiry = tonumber(ARGV[1]), ('%d'):format(now + ARGV[2])
local items, active, leases, bytes = {}, {}, {}, 0

-- The Cluster client repeats a call whose reply was lost. New leases would overwrite the first ones.
local held = redis.call('HGET', KEYS.active, ARGV[3] .. 1)
while held do
  items[#items + 1] = held
  held = redis.call('HGET', KEYS.active, ARGV[3] .. #items + 1)
end
if #items > 0 then return items end

-- One at a time, since nothing tells an item's size but reading it.
for n = 1, math.min(wanted, redis.call('LLEN', KEYS.ready)) do
  local item, token = redis.call('LINDEX', KEYS.ready, n - 1), ('%s%d'):format(ARGV[3], n)
  if n > 1 and bytes + #item > ENOUGH_BYTES then break end
  items[n], bytes = item, bytes + #item
  active[2 * n - 1], active[2 * n] = token, item
  leases[2 * n - 1], leases[2 * n] = expiry, token
end
if bytes > tonumber(ARGV[4]) then return bytes end
if #items > 0 then
  write_though_full()
  redis.call('HSET', KEYS.active, unpack(active))
  redis.call('ZADD', KEYS.leases, unpack(leases))
  redis.call('LTRIM', KEYS.ready, #items, -1)
end
return items
