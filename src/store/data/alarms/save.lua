-- Stores transitions with their message, all or none.
-- ARGV: the version that was read, the new one, the leader or '', ms of its turn, the last level change taken,
--       the mutes, the message's id or '', its attempts and tail, the history's length, how many
--       alarms ended; those alarms; then each changed id, with its entry or '' to remove it
-- Returns 1, or 0 if another instance has saved first or is the leader.
local ENDED = 12
if (redis.call('HGET', KEYS.head, 'version') or '') ~= ARGV[1] then return 0 end
if ARGV[3] ~= '' and (redis.call('GET', KEYS.judge) or ARGV[3]) ~= ARGV[3] then return 0 end
-- A key of the wrong type must fail before the first write.
redis.call('HLEN', KEYS.open)
redis.call('LLEN', KEYS.history)
redis.call('LLEN', KEYS.ready)

redis.call('HSET', KEYS.head, 'version', ARGV[2], 'swings', ARGV[5], 'mutes', ARGV[6])
if ARGV[3] ~= '' then redis.call('SET', KEYS.judge, ARGV[3], 'PX', ARGV[4]) end
if ARGV[7] ~= '' then
  redis.call('RPUSH', KEYS.ready, encode({ id = ARGV[7], attempts = 0, max_attempts = ARGV[8], tail = ARGV[9] }, now))
end
local entries, gone = ENDED + ARGV[11], {}
if entries > ENDED then
  redis.call('LPUSH', KEYS.history, unpack(ARGV, ENDED, entries - 1))
  redis.call('LTRIM', KEYS.history, 0, ARGV[10] - 1)
end
for at = entries, #ARGV, 2 do
  if ARGV[at + 1] == '' then gone[#gone + 1] = ARGV[at] else redis.call('HSET', KEYS.open, ARGV[at], ARGV[at + 1]) end
end
if #gone > 0 then redis.call('HDEL', KEYS.open, unpack(gone)) end
return 1
