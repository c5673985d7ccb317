-- Stores an upload, if there is room for it.
-- ARGV: its hash, its record, its bytes, the most uploads, the most bytes of them all
-- Returns 1 if it is there now.
local is_listed = redis.call('HEXISTS', KEYS.uploads, ARGV[1]) == 1
if redis.call('HEXISTS', KEYS.files, ARGV[1]) == 1 and is_listed then return 1 end
local others, bytes = 0, #ARGV[3]
for _, hash in ipairs(redis.call('HKEYS', KEYS.files)) do
  if hash ~= ARGV[1] then others, bytes = others + 1, bytes + redis.call('HSTRLEN', KEYS.files, hash) end
end
if others >= tonumber(ARGV[4]) or bytes > tonumber(ARGV[5]) then return 0 end
redis.call('HSET', KEYS.files, ARGV[1], ARGV[3])
if not is_listed then redis.call('HSET', KEYS.uploads, ARGV[1], ARGV[2]) end
return 1
