-- Adds a job that is dead from the start.
-- ARGV: its id, max attempts, the item's tail, the error
-- A key of the wrong type must fail before the first write.
redis.call('ZCARD', KEYS.dead)
bury({ id = ARGV[1], attempts = 1, max_attempts = ARGV[2], tail = ARGV[3] }, 'new', ARGV[4])
