-- Takes a display off the roster.
-- ARGV: its name, then its fields
if #ARGV > 1 then
  redis.call('HDEL', KEYS.state, unpack(ARGV, 2))
  redis.call('ZREM', KEYS.seen, unpack(ARGV, 2))
end
redis.call('ZREM', KEYS.confirmed, ARGV[1])
redis.call('ZREM', KEYS.reloads, ARGV[1])
for _, order in ipairs(redis.call('ZRANGE', KEYS.sent, 0, -1)) do
  if order:match('^[^ ]+') == ARGV[1] then redis.call('ZREM', KEYS.sent, order) end
end
