-- Sends a display to a screen. An order is the display's name, a space and the screen's.
-- ARGV: the name, the time in ms; and the screen, unless it is to go back to its own
local start, order = ARGV[1] .. ' ', ARGV[3] and ARGV[1] .. ' ' .. ARGV[3]
local orders = redis.call('ZRANGE', KEYS.sent, 0, -1)
if order then redis.call('ZADD', KEYS.sent, ARGV[2], order) end
for _, old in ipairs(orders) do
  if old ~= order and old:sub(1, #start) == start then redis.call('ZREM', KEYS.sent, old) end
end
