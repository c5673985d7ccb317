-- Takes back a batch of expired leases: each job goes to the head of the ready list, or dies.
-- Returns how many, and the ms until the next lease expires.
local IDLE_MS = 60000
local expired, bytes = {}, 0
for _, token in ipairs(redis.call('ZRANGEBYSCORE', KEYS.leases, '-inf', now, 'LIMIT', 0, BATCH)) do
  if bytes > ENOUGH_BYTES then break end
  expired[#expired + 1], bytes = token, bytes + redis.call('HSTRLEN', KEYS.active, token)
end
if #expired > 0 then
  -- A key of the wrong type must fail before the first write.
  redis.call('LLEN', KEYS.ready)
  redis.call('ZCARD', KEYS.dead)
  redis.call('HLEN', KEYS.dead_jobs)
  write_though_full()
end
for n = #expired, 1, -1 do
  local item = redis.call('HGET', KEYS.active, expired[n])
  local job = item and parse(item)
  if job then
    job.attempts = job.attempts + 1
    tally('failed', 1)
    if job.attempts >= job.max_attempts then
      bury(job, expired[n], 'the lease expired')
    else
      note_error(job, 'the lease expired')
      -- It has waited no less than those behind it.
      redis.call('LPUSH', KEYS.ready, encode(job, job.ready_at))
    end
  elseif item then
    -- A raw item that was never adopted reached no worker, so it returns as it was.
    redis.call('LPUSH', KEYS.ready, item)
  end
end
local next_expiry = redis.call('ZRANGE', KEYS.leases, #expired, #expired, 'WITHSCORES')[2]
end_leases(expired)
return { #expired, next_expiry and math.max(next_expiry - now, 0) or IDLE_MS }
