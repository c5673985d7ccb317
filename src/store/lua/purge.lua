-- Deletes dead jobs.
-- ARGV: the latest time of death to take, in ms; or, after it, one job's id
-- Returns how many.
local count = 0
for _, id in ipairs(choose_dead(ARGV[1], ARGV[2])) do count = count + remove_dead(id) end
return count
