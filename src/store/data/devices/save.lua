-- Writes and removes devices' values, all or none: none if one has changed since it was read.
-- ARGV: the highest version that the caller knows, how many values it knows, the most saves whose level
--       changes may wait;
--       then for each value its field, the version that was read or 0, its new record or '' to
--       remove it, and its level changes or ''
-- Returns nothing on a conflict, or else the highest version before, the first that it gave, and how
-- many waiting saves it dropped.
local highest = tonumber(redis.call('ZREVRANGE', KEYS.changed, 0, 0, 'WITHSCORES')[2]) or 0
if highest ~= tonumber(ARGV[1]) or redis.call('ZCARD', KEYS.changed) ~= tonumber(ARGV[2]) then
  for at = 4, #ARGV, 4 do
    if (tonumber(redis.call('ZSCORE', KEYS.changed, ARGV[at])) or 0) ~= tonumber(ARGV[at + 1]) then return end
  end
end
-- A key of the wrong type must fail before the first write.
local waiting_saves = redis.call('ZCARD', KEYS.swings)
-- With the clock, versions go on rising after the highest has been removed.
local time = redis.call('TIME')
local first = math.max(highest + 1, ARGV[1] + 1, time[1] * 1000000 + time[2])

local records, versions, level_changes, gone = {}, {}, {}, {}
for at = 4, #ARGV, 4 do
  local count = #records
  local version = ('%.0f'):format(first + count / 2)
  if ARGV[at + 2] == '' then
    gone[#gone + 1] = ARGV[at]
  else
    records[count + 1], records[count + 2] = ARGV[at], ARGV[at + 2]
    versions[count + 1], versions[count + 2] = version, ARGV[at]
  end
  if ARGV[at + 3] ~= '' then
    level_changes[#level_changes + 1] = version
    level_changes[#level_changes + 1] = version .. ' ' .. ARGV[at + 3]
  end
end
if #records > 0 then
  redis.call('HSET', KEYS.values, unpack(records))
  redis.call('ZADD', KEYS.changed, unpack(versions))
end
local surplus = 0
if #level_changes > 0 then
  surplus = waiting_saves + redis.call('ZADD', KEYS.swings, unpack(level_changes)) - ARGV[3]
  if surplus > 0 then redis.call('ZREMRANGEBYRANK', KEYS.swings, 0, surplus - 1) end
end
if #gone > 0 then
  redis.call('HDEL', KEYS.values, unpack(gone))
  redis.call('ZREM', KEYS.changed, unpack(gone))
end
return { ('%.0f'):format(highest), ('%.0f'):format(first), math.max(surplus, 0) }
