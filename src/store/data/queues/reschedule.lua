-- Gives the delayed jobs of an id another due time.
-- ARGV: id, due time
-- Returns 1 if any was still delayed.
-- A key of the wrong type must fail before the first write.
redis.call('LLEN', KEYS.ready)
local before, due = indexed(ARGV[1]), due_time(ARGV[2])
local old, after, is_kept, outdated = {}, {}, {}, {}
for _, item in ipairs(before) do
  if redis.call('ZSCORE', KEYS.delayed, item) then old[#old + 1] = item end
end
if #old == 0 then return 0 end

write_though_full()
for n, item in ipairs(old) do
  if due <= now then
    redis.call('RPUSH', KEYS.ready, encode(parse(item), now))
  else
    -- A millisecond apart, since a zset would merge two that are alike.
    after[n] = encode(parse(item), due + n - 1)
    is_kept[after[n]] = true
    redis.call('ZADD', KEYS.delayed, due + n - 1, after[n])
  end
end
reindex(ARGV[1], before, after)
drop_spare_fields()
for _, item in ipairs(old) do
  if not is_kept[item] then outdated[#outdated + 1] = item end
end
if #outdated > 0 then redis.call('ZREM', KEYS.delayed, unpack(outdated)) end
return 1
