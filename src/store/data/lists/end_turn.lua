-- Ends a turn that `turn.lua` gave, unless another run has taken it since.
-- ARGV: the settings' mark, the run's token, the period in ms, how it ended, ms until the next
local mark, token, every, state, wait_ms = unpack(ARGV)
local held = redis.call('GET', KEYS.turn)
if not held or string.match(held, '^%d+ (%w+)') == token then
  redis.call('SET', KEYS.turn, table.concat({ mark, state, every, wait_ms }, ' '), 'PX', wait_ms)
end
