-- Deletes an upload.
-- ARGV: its hash
-- Returns 1 if it was there.
return math.max(redis.call('HDEL', KEYS.files, ARGV[1]), redis.call('HDEL', KEYS.uploads, ARGV[1]))
