-- Forgets a batch of long-silent devices.
-- KEYS: state hash, seen zset, alarms zset
-- ARGV: the arrival time, in ms, before which a device is forgotten
-- Returns 1 if the batch was full.
local BATCH = 500
local gone = redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', ARGV[1], 'LIMIT', 0, BATCH)
if #gone > 0 then
  redis.call('HDEL', KEYS[1], unpack(gone))
  redis.call('ZREM', KEYS[3], unpack(gone))
  redis.call('ZREM', KEYS[2], unpack(gone))
end
return #gone == BATCH and 1 or 0
