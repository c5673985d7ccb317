-- Puts off the times at which keys are to be removed. None is brought forward.
-- ARGV: for each key, its name and its time
for at = 1, #ARGV, 2 do
  if (tonumber(redis.call('ZSCORE', KEYS.expiries, ARGV[at])) or 0) < tonumber(ARGV[at + 1]) then
    redis.call('ZADD', KEYS.expiries, ARGV[at + 1], ARGV[at])
  end
end
