-- Takes the turn to refresh a list. The key holds "MARK STATE EVERY", where the state is the token
-- of a run that is under way, or how the last one ended.
-- ARGV: the settings' mark, the run's token, the period in ms, ms to hold the turn,
--       1 if this instance is starting, 1 if it must then confirm the rows
-- Returns nil if it was taken, else the ms to wait.
local mark, token, every, hold_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local is_starting, must_confirm = ARGV[5] == '1', ARGV[6] == '1'
local held = redis.call('GET', KEYS.turn) or ''
local held_mark, state, held_every = string.match(held, '^(%d+) (%w+) (%d+)$')
if state then
  local left = math.abs(redis.call('PTTL', KEYS.turn))
  if state == 'done' and held_mark == mark then
    -- The last run may have been for a longer period.
    left = math.min(left, left - held_every + every)
  elseif tonumber(state) then
    left = math.min(left, 1000)
  end
  local cuts_in = is_starting
    and (held_mark ~= mark or state == 'failed' or (state == 'done' and must_confirm))
  if left > 0 and not cuts_in then return left end
end
redis.call('SET', KEYS.turn, mark .. ' ' .. token .. ' ' .. every, 'PX', hold_ms)
