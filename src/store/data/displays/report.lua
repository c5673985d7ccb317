-- Records an instance's confirmed displays. It forgets those that are long gone and, past the
-- limit, the oldest of those that have a later namesake.
-- ARGV: the time in ms, ms to remember a display, most displays; then each field and record
for at = 4, #ARGV, 2 do
  redis.call('HSET', KEYS.state, ARGV[at], ARGV[at + 1])
  redis.call('ZADD', KEYS.seen, ARGV[1], ARGV[at])
end
local long_gone = redis.call('ZCOUNT', KEYS.seen, '-inf', ARGV[1] - ARGV[2])
local surplus = redis.call('ZCARD', KEYS.seen) - ARGV[3]
if long_gone == 0 and surplus <= 0 then return end

-- A field, like an order, starts with the display's name.
local function name_in(text) return text:match('^[^ ]*') end
local fields, counts, gone = redis.call('ZRANGE', KEYS.seen, 0, -1), {}, {}
for _, field in ipairs(fields) do counts[name_in(field)] = (counts[name_in(field)] or 0) + 1 end
for place, field in ipairs(fields) do
  local name = name_in(field)
  if place <= long_gone or (#gone < surplus and counts[name] > 1) then
    counts[name], gone[#gone + 1] = counts[name] - 1, field
    -- Should it come back, nobody need confirm it again.
    if counts[name] == 0 then redis.call('ZADD', KEYS.confirmed, ARGV[1], name) end
  end
end
if #gone == 0 then return end
redis.call('HDEL', KEYS.state, unpack(gone))
redis.call('ZREM', KEYS.seen, unpack(gone))
for _, name in ipairs(redis.call('ZRANGE', KEYS.reloads, 0, -1)) do
  if (counts[name] or 0) == 0 then redis.call('ZREM', KEYS.reloads, name) end
end
for _, order in ipairs(redis.call('ZRANGE', KEYS.sent, 0, -1)) do
  if (counts[name_in(order)] or 0) == 0 then redis.call('ZREM', KEYS.sent, order) end
end
