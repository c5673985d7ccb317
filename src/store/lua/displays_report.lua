-- Records an instance's displays, and forgets those long gone or past the limit.
-- ARGV: the time in ms, ms to remember a display, most displays; then each name and record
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
  redis.call('ZREM', KEYS.reloads, unpack(names))
end
