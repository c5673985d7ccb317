-- Moves a series on, unless another instance has.
-- ARGV: the head that this builds on, the new head; then for each tier its length, its newly closed
-- buckets, and the places and new texts of buckets to replace, each with a space between them
-- Returns nil, or the head that is there instead.
local head = redis.call('GET', KEYS.head) or ''
if head ~= ARGV[1] then return head end

local place = 0
local function next_tier()
  place = place + 3
  local buckets = {}
  for bucket in ARGV[place + 1]:gmatch('%S+') do buckets[#buckets + 1] = bucket end
  return buckets, '-' .. ARGV[place], ARGV[place + 2]:gmatch('(%S+) (%S+)')
end

-- Each call must name its key. If one fails, readers drop the buckets that the next try repeats.
-- A stored list may have come with an expiry, which would let Redis evict it.
local buckets, first, replaced = next_tier()
for at, bucket in replaced do redis.call('LSET', KEYS.every_1s, at, bucket) end
if #buckets > 0 then
  redis.call('RPUSH', KEYS.every_1s, unpack(buckets))
  redis.call('LTRIM', KEYS.every_1s, first, -1)
end
redis.call('PERSIST', KEYS.every_1s)
buckets, first, replaced = next_tier()
for at, bucket in replaced do redis.call('LSET', KEYS.every_10s, at, bucket) end
if #buckets > 0 then
  redis.call('RPUSH', KEYS.every_10s, unpack(buckets))
  redis.call('LTRIM', KEYS.every_10s, first, -1)
end
redis.call('PERSIST', KEYS.every_10s)
buckets, first, replaced = next_tier()
for at, bucket in replaced do redis.call('LSET', KEYS.every_1m, at, bucket) end
if #buckets > 0 then
  redis.call('RPUSH', KEYS.every_1m, unpack(buckets))
  redis.call('LTRIM', KEYS.every_1m, first, -1)
end
redis.call('PERSIST', KEYS.every_1m)
buckets, first, replaced = next_tier()
for at, bucket in replaced do redis.call('LSET', KEYS.every_5m, at, bucket) end
if #buckets > 0 then
  redis.call('RPUSH', KEYS.every_5m, unpack(buckets))
  redis.call('LTRIM', KEYS.every_5m, first, -1)
end
redis.call('PERSIST', KEYS.every_5m)
buckets, first, replaced = next_tier()
for at, bucket in replaced do redis.call('LSET', KEYS.every_1h, at, bucket) end
if #buckets > 0 then
  redis.call('RPUSH', KEYS.every_1h, unpack(buckets))
  redis.call('LTRIM', KEYS.every_1h, first, -1)
end
redis.call('PERSIST', KEYS.every_1h)
buckets, first, replaced = next_tier()
for at, bucket in replaced do redis.call('LSET', KEYS.every_1d, at, bucket) end
if #buckets > 0 then
  redis.call('RPUSH', KEYS.every_1d, unpack(buckets))
  redis.call('LTRIM', KEYS.every_1d, first, -1)
end
redis.call('PERSIST', KEYS.every_1d)
redis.call('SET', KEYS.head, ARGV[2])
return false
