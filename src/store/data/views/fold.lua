-- Takes the oldest batch from the inbox and adds it to the totals, in one step. Minutes of another
-- day than the given one stay in the inbox, since their key has not been declared.
-- ARGV: most pages, and most bytes, before new ones count as "other"; the day
-- Returns how many batches remain, the day to give next, and how many pages had no room.
-- Ranking every page would cost four times as much. This many leave room for deletions.
local RANKED = 1000
local day = tonumber(ARGV[3])

local text, batches = redis.call('LINDEX', KEYS.inbox, 0), redis.call('LLEN', KEYS.inbox)
if not text then return { 0, day, 0 } end
local is_json, batch = pcall(cjson.decode, text)
if not (is_json and type(batch) == 'table' and batch.pages and batch.minutes) then
  redis.call('LPOP', KEYS.inbox)
  return redis.error_reply('ERR dropped an item of the inbox that is not a batch of views')
end

local of_the_day, of_other_days, other_day = {}, {}, nil
for minute, count in pairs(batch.minutes) do
  if math.floor(minute / 1440) == day then
    of_the_day[minute] = count
  else
    of_other_days[minute], other_day = count, math.floor(minute / 1440)
  end
end

-- A failing script keeps its earlier writes, so try every key before the first.
local room = tonumber(ARGV[1]) - redis.call('HLEN', KEYS.pages)
local bytes_before, most_bytes = stored_bytes(), tonumber(ARGV[2])
local lowest_ranked = tonumber(redis.call('ZREVRANGE', KEYS.ranking, RANKED - 1, RANKED - 1, 'WITHSCORES')[2]) or 0
if not tonumber(redis.call('GET', KEYS.total) or 0) then
  return redis.error_reply('WRONGTYPE the grand total is not a number')
end
redis.call('HLEN', KEYS.minutes)

-- A full Redis refuses only a script's first write, and this one removes nothing.
redis.call('ZREMRANGEBYRANK', KEYS.ranking, 1, 0)
redis.call('LSET', KEYS.inbox, 0, '{"pages":[],"minutes":' .. cjson.encode(of_other_days) .. '}')
local sum, bytes, overflows = 0, bytes_before, 0
for _, page in ipairs(batch.pages) do
  local id, count = page[1], page[2]
  local fits = room > 0 and bytes + page_bytes(id) <= most_bytes
  if not fits and redis.call('HEXISTS', KEYS.pages, id) == 0 then id, overflows = 'other', overflows + 1 end
  local total = redis.call('HINCRBY', KEYS.pages, id, ('%d'):format(count))
  if total == count then room, bytes = room - 1, bytes + page_bytes(id) end
  if total > lowest_ranked then redis.call('ZADD', KEYS.ranking, ('%d'):format(total), id) end
  sum = sum + count
end
redis.call('ZREMRANGEBYRANK', KEYS.ranking, 0, -RANKED - 1)
if bytes > bytes_before then redis.call('SET', KEYS.bytes, bytes) end
redis.call('INCRBY', KEYS.total, ('%d'):format(sum))
for minute, count in pairs(of_the_day) do
  redis.call('HINCRBY', KEYS.minutes, minute, ('%d'):format(count))
end
redis.call('PERSIST', KEYS.minutes)
if other_day then return { batches, other_day, overflows } end
redis.call('LPOP', KEYS.inbox)
return { batches - 1, day, overflows }
