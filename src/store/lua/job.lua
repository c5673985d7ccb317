-- What every queue script starts with. KEYS are always these, in this order:
local READY = KEYS[1]     -- list of items
local DELAYED = KEYS[2]   -- zset: item -> due time
local LEASES = KEYS[3]    -- zset: token -> expiry
local ACTIVE = KEYS[4]    -- hash: token -> item
local INDEX = KEYS[5]     -- hash: id -> its item in DELAYED
local IDS = KEYS[6]       -- zset: caller's id -> when to forget it
local DEAD = KEYS[7]      -- zset: id -> time of death
local DEAD_JOBS = KEYS[8] -- hash: id -> error length, ":", error, item

local BATCH = 100
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- A failing script keeps its earlier writes, so first try the keys that others may have broken.
local function check_types()
  redis.call('LLEN', READY)
  redis.call('ZCARD', DELAYED)
end

-- Only an item's fixed head is read and rewritten; cjson would damage its payload.
local HEAD = '^{"keywall":1,"id":"([^"]+)","attempts":(%d+),"max_attempts":(%d+),"ready_at":%d+,()'

local function parse(item)
  local id, attempts, max_attempts, tail_at = item:match(HEAD)
  return id and {
    id = id, attempts = tonumber(attempts), max_attempts = tonumber(max_attempts),
    tail = item:sub(tail_at),
  }
end

local function encode(job, ready_at)
  local head = '{"keywall":1,"id":"%s","attempts":%d,"max_attempts":%d,"ready_at":%d,'
  return head:format(job.id, job.attempts, job.max_attempts, ready_at) .. job.tail
end

-- "+N" is N ms from now, rounded up so that it is never early; a plain number is epoch ms.
local function due_time(text)
  if text == '+0' then return now end
  return text:byte() == 43 and now + 1 + tonumber(text) or tonumber(text)
end

local function schedule(job, due)
  if due <= now then return redis.call('RPUSH', READY, encode(job, now)) end
  local item = encode(job, due)
  redis.call('ZADD', DELAYED, due, item)
  redis.call('HSET', INDEX, job.id, item)
end

-- Takes a job out of DELAYED, and returns its item if it was there.
local function unschedule(id)
  local item = redis.call('HGET', INDEX, id)
  if not item then return false end
  local was_there = redis.call('ZREM', DELAYED, item) == 1
  redis.call('HDEL', INDEX, id)
  return was_there and item
end

local function holds(id, item, expiry)
  return item and expiry and tonumber(expiry) > now and item:match(HEAD) == id
end

local function leased_item(id, token)
  local item = redis.call('HGET', ACTIVE, token)
  return holds(id, item, redis.call('ZSCORE', LEASES, token)) and item
end

local function release(token)
  redis.call('ZREM', LEASES, token)
  redis.call('HDEL', ACTIVE, token)
end

-- An id can come again once it is forgotten; the token then keeps the two dead jobs apart.
local function bury(job, token, cause)
  local id = redis.call('ZSCORE', DEAD, job.id) and job.id .. '~' .. token or job.id
  redis.call('HSET', DEAD_JOBS, id, #cause .. ':' .. cause .. encode(job, 0))
  redis.call('ZADD', DEAD, now, id)
end

-- Returns a dead job's error and item.
local function read_dead(id)
  local record = redis.call('HGET', DEAD_JOBS, id)
  if not record then return nil end
  local length, start = record:match('^(%d+):()')
  return record:sub(start, start + length - 1), record:sub(start + length)
end

local function choose_dead(died_by, id)
  return id and { id } or redis.call('ZRANGEBYSCORE', DEAD, '-inf', died_by, 'LIMIT', 0, BATCH)
end

local function remove_dead(id)
  redis.call('HDEL', DEAD_JOBS, id)
  return redis.call('ZREM', DEAD, id)
end

