-- Corrects alarm flags, after a threshold changed. A value that has been replaced since is left alone.
-- ARGV: for each metric, its device, name, arrival ms and flag
local NAME, AT, ALARM = 1, 4, 5
local is_calm = {}
for at = 1, #ARGV, 4 do
  local device = ARGV[at]
  local stored = redis.call('HGET', KEYS.state, device)
  if stored then
    local record, is_alarmed = cjson.decode(stored), false
    for _, metric in ipairs(record) do
      if metric[NAME] == ARGV[at + 1] and metric[AT] == ARGV[at + 2] then metric[ALARM] = ARGV[at + 3] end
      is_alarmed = is_alarmed or metric[ALARM] ~= ''
    end
    redis.call('HSET', KEYS.state, device, cjson.encode(record))
    if is_alarmed then redis.call('ZADD', KEYS.alarms, 0, device) end
    is_calm[device] = not is_alarmed or nil
  end
end
local calm = {}
for device in pairs(is_calm) do calm[#calm + 1] = device end
if #calm > 0 then redis.call('ZREM', KEYS.alarms, unpack(calm)) end
