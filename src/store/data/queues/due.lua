-- Moving a batch of due members, untouched and in order, from a zset to a list's tail.
-- ARGV: score units in one ms
local MOST_MEMBERS, ENOUGH_BYTES, IDLE_MS = 200, 128 * 1024, 60000
local clock = redis.call('TIME')
local now, per_ms = clock[1] * 1000 + clock[2] / 1000, tonumber(ARGV[1])

local due, bytes = {}, 0
local due_count = math.min(redis.call('ZCOUNT', KEYS.delayed, '-inf', now * per_ms), MOST_MEMBERS)
-- One at a time, since a member's size is known only once it has been copied.
while #due < due_count and bytes < ENOUGH_BYTES do
  local member = redis.call('ZRANGE', KEYS.delayed, #due, #due)[1]
  due[#due + 1], bytes = member, bytes + #member
end

-- Returns the microseconds until the next member is due, at most a minute.
local function move_due()
  local next_score = redis.call('ZRANGE', KEYS.delayed, #due, #due, 'WITHSCORES')[2]
  if #due > 0 then
    -- A full Redis refuses only a script's first write, and this one removes nothing.
    redis.call('ZREMRANGEBYRANK', KEYS.delayed, 1, 0)
    redis.call('RPUSH', KEYS.ready, unpack(due))
    redis.call('ZREMRANGEBYRANK', KEYS.delayed, 0, #due - 1)
  end
  local wait = next_score and next_score / per_ms - now or IDLE_MS
  return math.ceil(math.max(0, math.min(wait, IDLE_MS)) * 1000)
end

