-- Writes and removes devices' values, all or none: none if one has changed since it was read.
-- ARGV: the highest version that the caller knows; then for each value its field, the version that
--       was read or 0, and its new record, or '' to remove it
-- Returns nothing on a conflict, or else the highest version before, and the first that it gave.
for at = 2, #ARGV, 3 do
  if (tonumber(redis.call('ZSCORE', KEYS.changed, ARGV[at])) or 0) ~= tonumber(ARGV[at + 1]) then return end
end
local highest = tonumber(redis.call('ZREVRANGE', KEYS.changed, 0, 0, 'WITHSCORES')[2]) or 0
-- With the clock, versions go on rising after the highest has been removed.
local time = redis.call('TIME')
local first = math.max(highest + 1, ARGV[1] + 1, time[1] * 1000000 + time[2])

local records, versions, gone = {}, {}, {}
for at = 2, #ARGV, 3 do
  local count = #records
  if ARGV[at + 2] == '' then
    gone[#gone + 1] = ARGV[at]
  else
    records[count + 1], records[count + 2] = ARGV[at], ARGV[at + 2]
    versions[count + 1], versions[count + 2] = ('%.0f'):format(first + count / 2), ARGV[at]
  end
end
if #records > 0 then
  redis.call('HSET', KEYS.values, unpack(records))
  redis.call('ZADD', KEYS.changed, unpack(versions))
end
if #gone > 0 then
  redis.call('HDEL', KEYS.values, unpack(gone))
  redis.call('ZREM', KEYS.changed, unpack(gone))
end
return { ('%.0f'):format(highest), ('%.0f'):format(first) }
