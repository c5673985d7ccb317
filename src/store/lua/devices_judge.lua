-- Corrects alarm flags, after a threshold changed. A value that has been replaced since is left alone.
-- KEYS: state hash, seen zset, alarms zset
-- ARGV: for each metric, its device, name, arrival ms and flag
local NAME, AT, ALARM = 1, 4, 5
for at = 1, #ARGV, 4 do
  local device = ARGV[at]
  local stored = redis.call('HGET', KEYS[1], device)
  if stored then
    local record, is_alarmed = cjson.decode(stored), false
    for _, metric in ipairs(record) do
      if metric[NAME] == ARGV[at + 1] and metric[AT] == ARGV[at + 2] then metric[ALARM] = ARGV[at + 3] end
      is_alarmed = is_alarmed or metric[ALARM] ~= ''
    end
    redis.call('HSET', KEYS[1], device, cjson.encode(record))
    if is_alarmed then redis.call('ZADD', KEYS[3], 0, device) else redis.call('ZREM', KEYS[3], device) end
  end
end
