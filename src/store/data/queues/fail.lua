-- Ends an attempt as failed: the job is retried later, or dies.
-- ARGV: id, token, error, "backoff" or "in" or "never", the first or exact delay in ms,
--       and the error's start as `note_error` takes it
-- Returns 1 if the lease still held.
local LONGEST_BACKOFF = 3600 * 1000
local item = leased_item(ARGV[1], ARGV[2])
if not item then return 0 end
-- A key of the wrong type must fail before the first write.
redis.call('LLEN', KEYS.ready)
redis.call('ZCARD', KEYS.delayed)
redis.call('HLEN', KEYS.index)
redis.call('ZCARD', KEYS.dead)
redis.call('HLEN', KEYS.dead_jobs)
write_though_full()

local job, delay = parse(item), tonumber(ARGV[5])
if ARGV[4] == 'backoff' then
  delay = math.min(delay * 2 ^ math.min(job.attempts, 30), math.max(delay, LONGEST_BACKOFF))
end
job.attempts = job.attempts + 1
if ARGV[4] == 'never' or job.attempts >= job.max_attempts then
  bury(job, ARGV[2], ARGV[3])
else
  note_error(job, ARGV[6])
  schedule(job, due_time(('+%d'):format(delay)))
end
tally('failed', 1)
end_leases({ ARGV[2] })
return 1
