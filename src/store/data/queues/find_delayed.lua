-- ARGV: id
-- Returns the delayed jobs that the index has under it.
return indexed(ARGV[1])
