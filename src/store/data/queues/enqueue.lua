-- Adds jobs, in order.
-- ARGV: for each job, its id, ms to remember that id or 0, max attempts, due time, the item's tail
-- Returns 1 for each new job and 0 for each known one.
-- A key of the wrong type must fail before the first write.
redis.call('LLEN', KEYS.ready)
redis.call('ZCARD', KEYS.delayed)
redis.call('HLEN', KEYS.index)
redis.call('ZCARD', KEYS.ids)

local outcomes, ready, remembered = {}, {}, 0
for at = 1, #ARGV, 5 do
  local job = { id = ARGV[at], attempts = 0, max_attempts = ARGV[at + 2], tail = ARGV[at + 4] }
  local is_new, remember_ms = true, tonumber(ARGV[at + 1])
  if remember_ms > 0 then
    is_new = (tonumber(redis.call('ZSCORE', KEYS.ids, job.id)) or 0) <= now
      and redis.call('HEXISTS', KEYS.index, index_field(job.id, MAX_NAMESAKES)) == 0
    if is_new then
      redis.call('ZADD', KEYS.ids, now + remember_ms, job.id)
      remembered = remembered + 1
    end
  end
  if is_new then
    local due = due_time(ARGV[at + 3])
    if due <= now then ready[#ready + 1] = encode(job, now) else schedule(job, due) end
  end
  outcomes[#outcomes + 1] = is_new and 1 or 0
end
if #ready > 0 then redis.call('RPUSH', KEYS.ready, unpack(ready)) end

-- Forget old ids faster than new ones come.
if remembered > 0 then
  local expired = math.min(redis.call('ZCOUNT', KEYS.ids, '-inf', now), remembered + BATCH)
  if expired > 0 then redis.call('ZREMRANGEBYRANK', KEYS.ids, 0, expired - 1) end
  redis.call('PERSIST', KEYS.ids)
end
return outcomes
