-- Leases items from the head of the ready list.
-- ARGV: most items, lease in ms, token prefix (the nth item's token ends in n), the bytes that the
--       caller has room for, and 1 if it would rather make more room than get fewer items
-- Returns the items, or else leases none and returns the room to make.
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
local count = math.min(wanted, redis.call('LLEN', KEYS.ready))
if count > 0 and redis.call('HEXISTS', KEYS.tally, 'paused') == 1 then return items end
for n = 1, count do
  local item, token = redis.call('LINDEX', KEYS.ready, n - 1), ('%s%d'):format(ARGV[3], n)
  if bytes + #item > tonumber(ARGV[4]) then
    if n > 1 and ARGV[5] ~= '1' then break end
    return math.max(#item, math.min(math.ceil((bytes + #item) / n * count * 1.25), ENOUGH_BYTES))
  end
  items[n], bytes = item, bytes + #item
  active[2 * n - 1], active[2 * n] = token, item
  leases[2 * n - 1], leases[2 * n] = expiry, token
end
if #items > 0 then
  write_though_full()
  redis.call('HSET', KEYS.active, unpack(active))
  redis.call('ZADD', KEYS.leases, unpack(leases))
  redis.call('LTRIM', KEYS.ready, #items, -1)
end
return items
