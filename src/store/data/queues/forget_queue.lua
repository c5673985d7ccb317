-- Deletes a queue's totals and its pause, unless it has a job.
-- Returns 1 if it had none.
local jobs = redis.call('LLEN', KEYS.ready) + redis.call('ZCARD', KEYS.delayed)
  + redis.call('ZCARD', KEYS.leases) + redis.call('ZCARD', KEYS.dead)
if jobs > 0 then return 0 end
redis.call('DEL', KEYS.tally, KEYS.resumed)
return 1
