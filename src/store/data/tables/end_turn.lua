-- Ends a turn to change a table, unless it has run out and another has taken it.
-- ARGV: the turn's mark
if redis.call('GET', KEYS.turn) == ARGV[1] then redis.call('DEL', KEYS.turn) end
