-- Moves a batch of due members, untouched and in order, from a zset to a list's tail.
-- KEYS: zset, list, and for keywall's own queues the index of delayed ids
-- ARGV: score units in one ms
-- Returns the microseconds until the next member is due, at most a minute.
local BATCH, IDLE_MS = 200, 60000
local clock = redis.call('TIME')
local now, per_ms = clock[1] * 1000 + clock[2] / 1000, tonumber(ARGV[1])

local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now * per_ms, 'LIMIT', 0, BATCH)
if #due > 0 then
  -- The length proves the list's type. The removal then goes first, since a full Redis
  -- refuses only a script's first write.
  redis.call('LLEN', KEYS[2])
  redis.call('ZREMRANGEBYRANK', KEYS[1], 0, #due - 1)
  redis.call('RPUSH', KEYS[2], unpack(due))
  for _, member in ipairs(KEYS[3] and due or {}) do
    local id = member:match('^{"keywall":1,"id":"([^"]+)"')
    if id and redis.call('HGET', KEYS[3], id) == member then redis.call('HDEL', KEYS[3], id) end
  end
end
local next_score = redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2]
local wait = next_score and next_score / per_ms - now or IDLE_MS
return math.ceil(math.max(0, math.min(wait, IDLE_MS)) * 1000)
