-- Gives a delayed job another due time.
-- ARGV: id, due time
-- Returns 1 if the job was still delayed.
check_types()
local item = unschedule(ARGV[1])
if not item then return 0 end
schedule(parse(item), due_time(ARGV[2]))
return 1
