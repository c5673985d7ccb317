-- Deletes the delayed jobs of an id, which is then free for a new job.
-- ARGV: id
-- Returns 1 if any was still delayed.
local items = indexed(ARGV[1])
if #items == 0 then return 0 end
-- A key of the wrong type must fail before the first write.
redis.call('ZCARD', KEYS.ids)
local was_delayed = redis.call('ZREM', KEYS.delayed, unpack(items)) > 0
if was_delayed then redis.call('ZREM', KEYS.ids, ARGV[1]) end
reindex(ARGV[1], items, {})
drop_spare_fields()
return was_delayed and 1 or 0
