-- Deletes every ready job, or every delayed one.
-- ARGV: "ready" or "delayed"
-- Returns how many.
local jobs = ARGV[1] == 'ready' and redis.call('LLEN', KEYS.ready) or redis.call('ZCARD', KEYS.delayed)
if ARGV[1] == 'ready' then redis.call('UNLINK', KEYS.ready) else redis.call('UNLINK', KEYS.delayed, KEYS.index) end
return jobs
