-- Takes a display off the roster.
-- ARGV: its name
-- Returns 1 if it was there.
redis.call('HDEL', KEYS.state, ARGV[1])
return redis.call('ZREM', KEYS.seen, ARGV[1])
