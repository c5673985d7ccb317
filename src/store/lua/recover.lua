-- Takes back a batch of expired leases: each job goes to the head of READY, or dies.
-- Returns how many, and the ms until the next lease expires.
local IDLE_MS = 60000
local expired = redis.call('ZRANGEBYSCORE', LEASES, '-inf', now, 'LIMIT', 0, BATCH)
if #expired > 0 then check_types() end
for n = #expired, 1, -1 do
  local token = expired[n]
  local item = redis.call('HGET', ACTIVE, token)
  local job = item and parse(item)
  release(token)
  if job then
    job.attempts = job.attempts + 1
    if job.attempts >= job.max_attempts then
      bury(job, token, 'the lease expired')
    else
      redis.call('LPUSH', READY, encode(job, now))
    end
  elseif item then
    -- A raw item that was never adopted reached no worker, so it returns as it was.
    redis.call('LPUSH', READY, item)
  end
end
local next_expiry = redis.call('ZRANGE', LEASES, 0, 0, 'WITHSCORES')[2]
return { #expired, next_expiry and math.max(next_expiry - now, 0) or IDLE_MS }
