-- What every queue script starts with. A queue's keys are:
--   ready      list of items                 delayed    zset: item -> due time
--   leases     zset: token -> expiry         active     hash: token -> item
--   dead       zset: id -> time of death     dead_jobs  hash: id -> error length, ":", error, item
--   index      see index.lua                 ids        zset: caller's id -> when to forget it
--   tally      hash: done, failed, paused    resumed    see pause.lua
local BATCH, ENOUGH_BYTES = 100, 4 * 1024 * 1024
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- A full Redis refuses only a script's first write. After this empty one, a queue can still drain.
local function write_though_full()
  redis.call('ZREM', KEYS.leases, '')
end

-- Only an item's fixed head is read and rewritten; cjson would damage its payload.
local HEAD = '^{"keywall":1,"id":"([^"]+)","attempts":(%d+),"max_attempts":(%d+),"ready_at":(%d+),()'

local function parse(item)
  local id, attempts, max_attempts, ready_at, tail_at = item:match(HEAD)
  return id and {
    id = id, attempts = tonumber(attempts), max_attempts = tonumber(max_attempts),
    ready_at = tonumber(ready_at), tail = item:sub(tail_at),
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

