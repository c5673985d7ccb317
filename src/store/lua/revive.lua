-- Makes dead jobs ready again, with all their attempts.
-- ARGV: the latest time of death to take, in ms; or, after it, one job's id
-- Returns how many.
check_types()
local count = 0
for _, id in ipairs(choose_dead(ARGV[1], ARGV[2])) do
  local _, item = read_dead(id)
  count = count + remove_dead(id)
  if item then
    local job = parse(item)
    job.attempts = 0
    schedule(job, now)
  end
end
return count
