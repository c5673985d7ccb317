-- Adds jobs, in order.
-- ARGV: ms to remember a caller's id; then for each job:
--       id, 1 if the caller chose it, max attempts, due time, the item's tail
-- Returns 1 for each new job and 0 for each known one.
check_types()
local outcomes, ready, remembered = {}, {}, 0
for at = 2, #ARGV, 5 do
  local job = { id = ARGV[at], attempts = 0, max_attempts = ARGV[at + 2], tail = ARGV[at + 4] }
  local is_new = true
  if ARGV[at + 1] == '1' then
    is_new = (tonumber(redis.call('ZSCORE', IDS, job.id)) or 0) <= now
    if is_new then
      redis.call('ZADD', IDS, now + ARGV[1], job.id)
      remembered = remembered + 1
    end
  end
  if is_new then
    local due = due_time(ARGV[at + 3])
    if due <= now then ready[#ready + 1] = encode(job, now) else schedule(job, due) end
  end
  outcomes[#outcomes + 1] = is_new and 1 or 0
end
if #ready > 0 then redis.call('RPUSH', READY, unpack(ready)) end

-- Forget old ids faster than new ones come.
if remembered > 0 then
  local expired = math.min(redis.call('ZCOUNT', IDS, '-inf', now), remembered + BATCH)
  if expired > 0 then redis.call('ZREMRANGEBYRANK', IDS, 0, expired - 1) end
  redis.call('PEXPIRE', IDS, math.max(redis.call('PTTL', IDS), tonumber(ARGV[1])))
end
return outcomes
