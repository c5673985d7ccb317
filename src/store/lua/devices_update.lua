-- Merges readings into their devices' records.
-- ARGV: most devices, most metrics a device, history points, seconds between points,
--       a JSON array of [device, metric, value, unit, arrival ms, alarm, late], all strings
-- Returns how many readings were dropped at the device limit.
local max_metrics, max_points, step = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local room = tonumber(ARGV[1]) - redis.call('ZCARD', KEYS.seen)
local any_alarms = redis.call('ZCARD', KEYS.alarms) > 0
local rows = cjson.decode(ARGV[5])
local NAME, VALUE, UNIT, AT, ALARM, SAMPLED, HISTORY, LATE = 1, 2, 3, 4, 5, 6, 7, 8
local YEAR_SECS = 365 * 24 * 3600

local devices, records = {}, {}
for _, row in ipairs(rows) do
  if not records[row[1]] then
    records[row[1]] = true
    devices[#devices + 1] = row[1]
  end
end
for index, stored in ipairs(redis.call('HMGET', KEYS.state, unpack(devices))) do
  local is_admitted = not stored and room > 0
  if is_admitted then room = room - 1 end
  records[devices[index]] = stored and cjson.decode(stored) or is_admitted and {}
end

-- A full record gives up its stalest metric, unless that is as fresh as the newcomer.
local function find_metric(record, name, at)
  for _, metric in ipairs(record) do
    if metric[NAME] == name then return metric end
  end
  if #record >= max_metrics then
    local stalest = 1
    for index, metric in ipairs(record) do
      if tonumber(metric[AT]) < tonumber(record[stalest][AT]) then stalest = index end
    end
    if record[stalest][AT] == at then return nil end
    table.remove(record, stalest)
  end
  record[#record + 1] = { name, '', '', '', '', '0', '' }
  return record[#record]
end

local function sample(metric)
  local second = ('%d'):format(metric[AT] / 1000)
  local gap = second - metric[SAMPLED]
  if math.abs(gap) < step or metric[LATE] or metric[VALUE]:byte() == 34 then return end
  -- The clock was set, or another instance's is ahead. The points that are out of order must go.
  if gap < 0 or gap > YEAR_SECS then
    metric[HISTORY] = metric[HISTORY]:gsub('(%S-):%S+ ', function(at)
      local age = second - at
      if age < step or age > YEAR_SECS then return '' end
    end)
  end
  local history, points = metric[HISTORY]:gsub(' ', ' ')
  if points >= max_points then history = history:sub(history:find(' ', 1, true) + 1) end
  metric[SAMPLED], metric[HISTORY] = second, history .. second .. ':' .. metric[VALUE] .. ' '
end

local dropped, heard = 0, {}
for _, row in ipairs(rows) do
  local record = records[row[1]]
  local metric = record and find_metric(record, row[2], row[5])
  if metric then
    metric[VALUE], metric[UNIT], metric[AT], metric[ALARM] = row[3], row[4], row[5], row[6]
    metric[LATE] = row[7] ~= '' and row[7] or nil
    sample(metric)
  end
  if record then heard[row[1]] = row[5] else dropped = dropped + 1 end
end

local states, seen, alarmed, calm = {}, {}, {}, {}
for _, device in ipairs(devices) do
  local record = records[device]
  if record then
    local count = #states
    states[count + 1], states[count + 2] = device, cjson.encode(record)
    seen[count + 1], seen[count + 2] = heard[device], device
    local is_alarmed = false
    for _, metric in ipairs(record) do is_alarmed = is_alarmed or metric[ALARM] ~= '' end
    if is_alarmed then
      alarmed[#alarmed + 1] = 0
      alarmed[#alarmed + 1] = device
    elseif any_alarms then
      calm[#calm + 1] = device
    end
  end
end
if #states > 0 then
  redis.call('HSET', KEYS.state, unpack(states))
  redis.call('ZADD', KEYS.seen, unpack(seen))
end
if #alarmed > 0 then redis.call('ZADD', KEYS.alarms, unpack(alarmed)) end
if #calm > 0 then redis.call('ZREM', KEYS.alarms, unpack(calm)) end
return dropped
