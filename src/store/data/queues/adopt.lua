-- Turns leased raw items into jobs, before any worker sees them.
-- ARGV: for each, its token and the job that replaces it
write_though_full()
for at = 1, #ARGV, 2 do
  if redis.call('HEXISTS', KEYS.active, ARGV[at]) == 1 then
    redis.call('HSET', KEYS.active, ARGV[at], ARGV[at + 1])
  end
end
