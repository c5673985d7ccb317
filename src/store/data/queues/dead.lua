-- An id can come again once it is forgotten; the token then keeps the two dead jobs apart.
local function bury(job, token, cause)
  local id = redis.call('ZSCORE', KEYS.dead, job.id) and job.id .. '~' .. token or job.id
  redis.call('HSET', KEYS.dead_jobs, id, #cause .. ':' .. cause .. encode(job, 0))
  redis.call('ZADD', KEYS.dead, now, id)
end

local function choose_dead(died_by, id)
  return id and { id } or redis.call('ZRANGEBYSCORE', KEYS.dead, '-inf', died_by, 'LIMIT', 0, BATCH)
end

local function remove_dead(ids)
  if #ids == 0 then return 0 end
  redis.call('HDEL', KEYS.dead_jobs, unpack(ids))
  return redis.call('ZREM', KEYS.dead, unpack(ids))
end

