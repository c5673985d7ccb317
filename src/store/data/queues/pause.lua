-- ARGV: 1 to hand out no more jobs, or 0 to go on
-- The mark is in a key that is usually there, since a claim cannot look for an absent one while
-- a Cluster slot moves. The zset wakes the claims that wait, since every instance hears of those.
-- Panels hear of a pause in the same way, and need not listen to the tally, which every job changes.
redis.call('ZINCRBY', KEYS.resumed, 1, 'times')
if ARGV[1] == '1' then return redis.call('HSET', KEYS.tally, 'paused', 1) end
return redis.call('HDEL', KEYS.tally, 'paused')
