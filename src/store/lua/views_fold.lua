-- Takes the oldest batch from the inbox and adds it to the totals, in one step.
-- KEYS: inbox list, pages hash, ranking zset, grand total, the start of each day's minutes hash's name
-- ARGV: most pages before new ones count as "other", seconds to keep a day's minutes
-- Returns how many batches remain.
local INBOX, PAGES, RANKING, TOTAL = unpack(KEYS)
-- Ranking every page would cost four times as much. This many leave room for deletions.
local RANKED = 1000

local text = redis.call('LINDEX', INBOX, 0)
if not text then return 0 end
local is_json, batch = pcall(cjson.decode, text)
if not (is_json and type(batch) == 'table' and batch.pages and batch.minutes) then
  redis.call('LPOP', INBOX)
  return redis.error_reply('ERR dropped an item of the inbox that is not a batch of views')
end

local function day_key(minute) return KEYS[5] .. math.floor(minute / 1440) end

-- A failing script keeps its earlier writes, so try every key before the first.
local room = tonumber(ARGV[1]) - redis.call('HLEN', PAGES)
local lowest_ranked = tonumber(redis.call('ZREVRANGE', RANKING, RANKED - 1, RANKED - 1, 'WITHSCORES')[2]) or 0
if not tonumber(redis.call('GET', TOTAL) or 0) then
  return redis.error_reply('WRONGTYPE the grand total is not a number')
end
for minute in pairs(batch.minutes) do redis.call('HLEN', day_key(minute)) end

redis.call('LPOP', INBOX)
local sum, may_overflow = 0, #batch.pages > room
for _, page in ipairs(batch.pages) do
  local id, count = page[1], page[2]
  if may_overflow and redis.call('HEXISTS', PAGES, id) == 0 then
    if room > 0 then room = room - 1 else id = 'other' end
  end
  local total = redis.call('HINCRBY', PAGES, id, ('%d'):format(count))
  if total > lowest_ranked then redis.call('ZADD', RANKING, ('%d'):format(total), id) end
  sum = sum + count
end
redis.call('ZREMRANGEBYRANK', RANKING, 0, -RANKED - 1)
redis.call('INCRBY', TOTAL, ('%d'):format(sum))
for minute, count in pairs(batch.minutes) do
  redis.call('HINCRBY', day_key(minute), minute, ('%d'):format(count))
  redis.call('EXPIRE', day_key(minute), ARGV[2])
end
return redis.call('LLEN', INBOX)
