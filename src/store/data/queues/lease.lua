local function leased_item(id, token)
  local item, expiry = redis.call('HGET', KEYS.active, token), redis.call('ZSCORE', KEYS.leases, token)
  return item and expiry and tonumber(expiry) > now and item:match(HEAD) == id and item
end

local function end_leases(tokens)
  if #tokens == 0 then return end
  redis.call('ZREM', KEYS.leases, unpack(tokens))
  redis.call('HDEL', KEYS.active, unpack(tokens))
end

-- A count that cannot be kept must not keep a job from ending.
local function tally(outcome, jobs)
  if jobs > 0 then redis.pcall('HINCRBY', KEYS.tally, outcome, jobs) end
end

-- The error goes last, as JSON text in which every quote is \u0022.
local function note_error(job, cause)
  if job.tail:sub(-1) ~= '}' then return end
  local start = job.tail:find(',"last_error":"[^"]*"}$', -4096) or #job.tail
  job.tail = job.tail:sub(1, start - 1) .. ',"last_error":"' .. cause .. '"}'
end

