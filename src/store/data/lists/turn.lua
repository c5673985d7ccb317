-- Takes the turn to refresh a list.
-- ARGV: the settings' mark, ms to hold it, 1 if this instance is starting
-- Returns nil if it was taken, else the ms that another has it for.
local mark, hold_ms, is_starting = ARGV[1], ARGV[2], ARGV[3] == '1'
local held = redis.call('GET', KEYS.turn)
if held and (held == mark or not is_starting) then
  return math.abs(redis.call('PTTL', KEYS.turn))
end
redis.call('SET', KEYS.turn, mark, 'PX', hold_ms)
