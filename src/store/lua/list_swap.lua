-- Puts a finished draft in a list's place.
-- KEYS: draft list, live list, meta hash
-- ARGV: the draft's full length, the time in ms
if redis.call('LLEN', KEYS[1]) ~= tonumber(ARGV[1]) then
  return redis.error_reply('ERR part of the new list was lost before the swap; the old list stays')
end
redis.call('HDEL', KEYS[3], 'failed')
redis.call('HSET', KEYS[3], 'at', ARGV[2])
redis.call('UNLINK', KEYS[2])
if ARGV[1] ~= '0' then
  redis.call('RENAME', KEYS[1], KEYS[2])
  redis.call('PERSIST', KEYS[2])
end
