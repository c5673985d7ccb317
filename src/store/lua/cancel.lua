-- Deletes a delayed job.
-- ARGV: id
-- Returns 1 if the job was still delayed.
return unschedule(ARGV[1]) and 1 or 0
