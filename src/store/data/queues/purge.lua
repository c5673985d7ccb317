-- Deletes dead jobs.
-- ARGV: the latest time of death to take, in ms; or, after it, one job's id
-- Returns how many.
-- A key of the wrong type must fail before the first write.
redis.call('ZCARD', KEYS.dead)
return remove_dead(choose_dead(ARGV[1], ARGV[2]))
