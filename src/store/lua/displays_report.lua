-- Records an instance's displays, and forgets those long gone or past the limit.
-- ARGV: the time in ms, ms to remember a display, most displays; then each field and record
for at = 4, #ARGV, 2 do
  redis.call('HSET', KEYS.state, ARGV[at], ARGV[at + 1])
  redis.call('ZADD', KEYS.seen, ARGV[1], ARGV[at])
end
local long_gone = redis.call('ZCOUNT', KEYS.seen, '-inf', ARGV[1] - ARGV[2])
local surplus = math.max(long_gone, redis.call('ZCARD', KEYS.seen) - ARGV[3])
if surplus > 0 then
  local names = redis.call('ZRANGE', KEYS.seen, 0, surplus - 1)
  redis.call('HDEL', KEYS.state, unpack(names))
  redis.call('ZREM', KEYS.seen, unpack(names))
  -- A field, like an order, starts with the display's name.
  local is_listed = {}
  for _, field in ipairs(redis.call('ZRANGE', KEYS.seen, 0, -1)) do is_listed[field:match('^[^ ]*')] = true end
  for _, name in ipairs(redis.call('ZRANGE', KEYS.reloads, 0, -1)) do
    if not is_listed[name] then redis.call('ZREM', KEYS.reloads, name) end
  end
  for _, order in ipairs(redis.call('ZRANGE', KEYS.sent, 0, -1)) do
    if not is_listed[order:match('^[^ ]*')] then redis.call('ZREM', KEYS.sent, order) end
  end
end
