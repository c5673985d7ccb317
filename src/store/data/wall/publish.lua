-- Makes a document the latest, unless another has taken the place of the one that it follows.
-- ARGV: the stamp of that one or "", then its own stamp, lineage, revision, time and text; how many to keep
-- Returns 1 if it is now the latest.
local latest = redis.call('HGET', KEYS.head, 'stamp') or ''
-- The Cluster client repeats a call whose reply was lost.
if latest == ARGV[2] then return 1 end
if latest ~= ARGV[1] then return 0 end
-- A key of the wrong type must fail before the first write.
redis.call('HLEN', KEYS.documents)
local old = redis.call('ZREVRANGE', KEYS.revisions, ARGV[7] - 1, -1)

redis.call('HSET', KEYS.head, 'stamp', ARGV[2], 'lineage', ARGV[3], 'revision', ARGV[4], 'at', ARGV[5], 'document', ARGV[6])
redis.call('HSET', KEYS.documents, ARGV[4], ARGV[6])
redis.call('ZADD', KEYS.revisions, ARGV[4], ARGV[4] .. ':' .. ARGV[5])
for _, entry in ipairs(old) do
  local revision = entry:match('^%d+')
  if revision ~= ARGV[4] then
    redis.call('HDEL', KEYS.documents, revision)
    redis.call('ZREM', KEYS.revisions, entry)
  end
end
return 1
