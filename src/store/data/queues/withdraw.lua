-- Deletes a ready job, whose id is then free for a new one.
-- ARGV: the item, its id
-- Returns 1 if it was still ready.
-- A key of the wrong type must fail before the first write.
redis.call('ZCARD', KEYS.ids)
if redis.call('LREM', KEYS.ready, 1, ARGV[1]) == 0 then return 0 end
redis.call('ZREM', KEYS.ids, ARGV[2])
return 1
