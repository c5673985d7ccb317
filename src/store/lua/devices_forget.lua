-- Forgets a batch of long-silent devices.
-- ARGV: the range of arrival times, in ms, of the devices to forget
-- Returns 1 if the batch was full.
local BATCH = 500
local gone = redis.call('ZRANGEBYSCORE', KEYS.seen, ARGV[1], ARGV[2], 'LIMIT', 0, BATCH)
if #gone > 0 then
  redis.call('HDEL', KEYS.state, unpack(gone))
  redis.call('ZREM', KEYS.alarms, unpack(gone))
  redis.call('ZREM', KEYS.seen, unpack(gone))
end
return #gone == BATCH and 1 or 0
