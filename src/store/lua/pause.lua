-- ARGV: 1 to hand out no more jobs, or 0 to go on
-- The mark is in a key that is usually there, since a claim cannot look for an absent one while
-- a Cluster slot moves. The zset wakes the claims that wait, since every instance hears of those.
if ARGV[1] == '1' then return redis.call('HSET', KEYS.tally, 'paused', 1) end
redis.call('ZINCRBY', KEYS.resumed, 1, 'times')
return redis.call('HDEL', KEYS.tally, 'paused')
