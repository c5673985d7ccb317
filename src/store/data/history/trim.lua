-- Removes the journal's oldest items, unless another instance has. It never removes the last.
-- ARGV: the first of them, and how many they are
-- Returns whether it did.
if redis.call('LINDEX', KEYS.journal, 0) ~= ARGV[1] then return 0 end
if redis.call('LLEN', KEYS.journal) <= tonumber(ARGV[2]) then return 0 end
redis.call('LTRIM', KEYS.journal, ARGV[2], -1)
return 1
