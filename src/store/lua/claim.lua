-- Leases items from the head of READY.
-- ARGV: most items, lease in ms, token prefix (the nth item's token ends in n)
-- Returns the items.
local STEP, ENOUGH_BYTES = 25, 4 * 1024 * 1024
local wanted, expiry = tonumber(ARGV[1]), ('%d'):format(now + ARGV[2])
local items, active, leases, bytes = {}, {}, {}, 0

-- The Cluster client repeats a call whose reply was lost. New leases would overwrite the first ones.
local held = redis.call('HGET', ACTIVE, ARGV[3] .. 1)
while held do
  items[#items + 1] = held
  held = redis.call('HGET', ACTIVE, ARGV[3] .. #items + 1)
end
if #items > 0 then return items end

while #items < wanted and bytes < ENOUGH_BYTES do
  local popped = redis.call('LPOP', READY, math.min(STEP, wanted - #items))
  if not popped then break end
  for _, item in ipairs(popped) do
    local n = #items + 1
    local token = ('%s%d'):format(ARGV[3], n)
    items[n], bytes = item, bytes + #item
    active[2 * n - 1], active[2 * n] = token, item
    leases[2 * n - 1], leases[2 * n] = expiry, token
  end
end
if #items > 0 then
  redis.call('HSET', ACTIVE, unpack(active))
  redis.call('ZADD', LEASES, unpack(leases))
end
return items
