-- Adds a point to a list of "slot:value", once per time slot however many instances try.
-- ARGV: slot in epoch ms, value, points to keep, ms to keep an unused series
-- Returns the series.
local last = redis.call('LINDEX', KEYS.series, -1)
if not last or tonumber(last:match('^%d+')) < tonumber(ARGV[1]) then
  redis.call('RPUSH', KEYS.series, ARGV[1] .. ':' .. ARGV[2])
  redis.call('LTRIM', KEYS.series, -ARGV[3], -1)
  redis.call('PEXPIRE', KEYS.series, ARGV[4])
end
return redis.call('LRANGE', KEYS.series, -ARGV[3], -1)
