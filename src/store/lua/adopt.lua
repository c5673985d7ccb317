-- Turns leased raw items into jobs, before any worker sees them.
-- ARGV: for each, its token and the job that replaces it
for at = 1, #ARGV, 2 do
  -- The delete comes first so that a full Redis, which refuses only a first write, still drains.
  if redis.call('HDEL', ACTIVE, ARGV[at]) == 1 then
    redis.call('HSET', ACTIVE, ARGV[at], ARGV[at + 1])
  end
end
