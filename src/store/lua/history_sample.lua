-- Adds a point to a series, once per time slot however many instances try.
-- KEYS: the series, a list of "slot:value"
-- ARGV: slot in epoch ms, value, points to keep, ms to keep an unused series
-- Returns the series.
local last = redis.call('LINDEX', KEYS[1], -1)
if not last or tonumber(last:match('^%d+')) < tonumber(ARGV[1]) then
  redis.call('RPUSH', KEYS[1], ARGV[1] .. ':' .. ARGV[2])
  redis.call('LTRIM', KEYS[1], -ARGV[3], -1)
  redis.call('PEXPIRE', KEYS[1], ARGV[4])
end
return redis.call('LRANGE', KEYS[1], -ARGV[3], -1)
