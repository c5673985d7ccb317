-- Replaces the bookmark in another program's list, unless it has changed since it was read.
-- ARGV: the version that was read or '', the new version, the new bookmark
-- Returns 1 if it is replaced.
if (redis.call('HGET', KEYS.bookmark, 'version') or '') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS.bookmark, 'version', ARGV[2], 'bookmark', ARGV[3])
return 1
