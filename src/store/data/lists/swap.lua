-- Puts a finished draft in a list's place.
-- ARGV: the draft's full length, then the record's fields and values
if redis.call('LLEN', KEYS.draft) ~= tonumber(ARGV[1]) then
  return redis.error_reply('ERR part of the new list was lost before the swap; the old list stays')
end
-- A full Redis refuses only a script's first write, and this one removes nothing.
redis.call('HDEL', KEYS.meta, '')
set_meta()
if ARGV[1] == '0' then return redis.call('UNLINK', KEYS.list) end
redis.call('PERSIST', KEYS.draft)
redis.call('RENAME', KEYS.draft, KEYS.list)
