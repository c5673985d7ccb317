-- Reads a page of dead jobs, the latest first.
-- ARGV: first and last rank
-- Returns the total, and for each job its id, time of death, error and item.
local ranked = redis.call('ZREVRANGE', DEAD, ARGV[1], ARGV[2], 'WITHSCORES')
local page = {}
for at = 1, #ranked, 2 do
  page[#page + 1] = { ranked[at], ranked[at + 1], read_dead(ranked[at]) }
end
return { redis.call('ZCARD', DEAD), page }
