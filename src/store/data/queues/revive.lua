-- Makes dead jobs ready again, with all their attempts.
-- ARGV: the latest time of death to take, in ms; or, after it, one job's id
-- Returns how many.
-- A key of the wrong type must fail before the first write.
redis.call('ZCARD', KEYS.dead)
write_though_full()
local revived, bytes = {}, 0
for _, id in ipairs(choose_dead(ARGV[1], ARGV[2])) do
  if bytes > ENOUGH_BYTES then break end
  local record = redis.call('HGET', KEYS.dead_jobs, id)
  if record then
    local length, start = record:match('^(%d+):()')
    local job = parse(record:sub(start + length))
    job.attempts, bytes = 0, bytes + #record
    redis.call('RPUSH', KEYS.ready, encode(job, now))
  end
  revived[#revived + 1] = id
end
return remove_dead(revived)
