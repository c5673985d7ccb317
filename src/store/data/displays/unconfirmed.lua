-- Replaces the unconfirmed displays of one instance, and drops those of instances that have stopped.
-- ARGV: the instance, the time in ms, ms for which a report holds, the displays
redis.call('HSET', KEYS.unconfirmed, ARGV[1], ARGV[2] .. ' ' .. ARGV[4])
redis.call('PEXPIRE', KEYS.unconfirmed, ARGV[3])
for _, instance in ipairs(redis.call('HKEYS', KEYS.unconfirmed)) do
  local reported_at = tonumber(redis.call('HGET', KEYS.unconfirmed, instance):match('^%d+')) or 0
  if math.abs(ARGV[2] - reported_at) > tonumber(ARGV[3]) then redis.call('HDEL', KEYS.unconfirmed, instance) end
end
