-- Records an instance's displays, and forgets those long gone or past the limit.
-- KEYS: state hash, seen zset, reloads zset
-- ARGV: the time in ms, ms to remember a display, most displays; then each name and record
for at = 4, #ARGV, 2 do
  redis.call('HSET', KEYS[1], ARGV[at], ARGV[at + 1])
  redis.call('ZADD', KEYS[2], ARGV[1], ARGV[at])
end
local long_gone = redis.call('ZCOUNT', KEYS[2], '-inf', ARGV[1] - ARGV[2])
local surplus = math.max(long_gone, redis.call('ZCARD', KEYS[2]) - ARGV[3])
if surplus > 0 then
  local names = redis.call('ZRANGE', KEYS[2], 0, surplus - 1)
  redis.call('HDEL', KEYS[1], unpack(names))
  redis.call('ZREM', KEYS[2], unpack(names))
  redis.call('ZREM', KEYS[3], unpack(names))
end
