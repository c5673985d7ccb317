-- Takes the turn to refresh a list. The key holds "MARK STATE EVERY LENGTH", where the state is
-- the token of a run that is under way, or how the last one ended, and the length is the key's own.
-- ARGV: the settings' mark, the run's token, the period in ms, ms to hold the turn,
--       1 if this instance is starting, 1 for a command
-- Returns nil if it was taken, else the ms to wait, and 1 if the turn has the same mark.
local mark, token, every, hold_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local is_starting, is_command = ARGV[5] == '1', ARGV[6] == '1'
local held = redis.call('GET', KEYS.turn) or ''
local held_mark, state, held_every, length = string.match(held, '^(%d+) (%w+) (%d+) (%d+)$')
local left = redis.call('PTTL', KEYS.turn)
-- More is left than there was only if Redis's clock has been set back.
if state and left <= tonumber(length) then
  local is_same = held_mark == mark
  local start_cuts_in = not is_same or state == 'failed'
  if tonumber(state) then
    left = math.min(left, 1000)
    start_cuts_in = is_command and not is_same
  elseif state == 'done' and is_same then
    -- The last run may have been for a longer period.
    left = math.min(left, left - held_every + every)
    start_cuts_in = not is_command
  end
  if left > 0 and not (is_starting and start_cuts_in) then return { left, is_same and 1 or 0 } end
end
redis.call('SET', KEYS.turn, table.concat({ mark, token, every, hold_ms }, ' '), 'PX', hold_ms)
