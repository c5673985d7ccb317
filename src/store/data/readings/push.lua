-- Pushes readings and trims the list. Each is pushed once, however often it is retried.
-- ARGV: "head" or "tail", the list's length, 1 to remember the writer or 0, its note
--       or ''; then for each reading, oldest first, its rising number and its text
local last_number, items = tonumber(redis.call('GET', KEYS.writer)) or 0, {}
for at = 5, #ARGV, 2 do
  if tonumber(ARGV[at]) > last_number then items[#items + 1] = ARGV[at + 1] end
end
if #items == 0 then return end
if ARGV[1] == 'head' then
  redis.call('LPUSH', KEYS.list, unpack(items))
  redis.call('LTRIM', KEYS.list, 0, ARGV[2] - 1)
else
  redis.call('RPUSH', KEYS.list, unpack(items))
  redis.call('LTRIM', KEYS.list, -ARGV[2], -1)
end
if ARGV[3] ~= '0' then redis.call('SET', KEYS.writer, ARGV[#ARGV - 1]) end
if ARGV[4] ~= '' then redis.call('SET', KEYS.note, ARGV[4]) end
