-- Takes the oldest batch from the inbox and adds it to the totals, in one step.
-- KEYS: inbox list, pages zset, grand total, the start of each day's minutes hash's name
-- ARGV: most pages before new ones count as "other", seconds to keep a day's minutes
-- Returns how many batches remain.
local text = redis.call('LINDEX', KEYS[1], 0)
if not text then return 0 end
local is_json, batch = pcall(cjson.decode, text)
if not (is_json and type(batch) == 'table' and batch.pages and batch.minutes) then
  redis.call('LPOP', KEYS[1])
  return redis.error_reply('ERR dropped an item of the inbox that is not a batch of views')
end

local function day_key(minute) return KEYS[4] .. math.floor(minute / 1440) end

-- A failing script keeps its earlier writes, so try every key before the first.
local room = tonumber(ARGV[1]) - redis.call('ZCARD', KEYS[2])
if not tonumber(redis.call('GET', KEYS[3]) or 0) then
  return redis.error_reply('WRONGTYPE the grand total is not a number')
end
for minute in pairs(batch.minutes) do redis.call('HLEN', day_key(minute)) end

redis.call('LPOP', KEYS[1])
local sum, may_overflow = 0, #batch.pages > room
for _, page in ipairs(batch.pages) do
  local id, count = page[1], page[2]
  if may_overflow and not redis.call('ZSCORE', KEYS[2], id) then
    if room > 0 then room = room - 1 else id = 'other' end
  end
  redis.call('ZINCRBY', KEYS[2], ('%d'):format(count), id)
  sum = sum + count
end
redis.call('INCRBY', KEYS[3], ('%d'):format(sum))
for minute, count in pairs(batch.minutes) do
  redis.call('HINCRBY', day_key(minute), minute, ('%d'):format(count))
  redis.call('EXPIRE', day_key(minute), ARGV[2])
end
return redis.call('LLEN', KEYS[1])
