-- Ends jobs as done.
-- ARGV: for each, its id and token
-- Returns 1 for each lease that still held and 0 for each lost one.
local tokens = {}
for at = 2, #ARGV, 2 do tokens[at / 2] = ARGV[at] end
local items = redis.call('HMGET', ACTIVE, unpack(tokens))
local expiries = redis.call('ZMSCORE', LEASES, unpack(tokens))
local outcomes, done = {}, {}
for n, token in ipairs(tokens) do
  outcomes[n] = holds(ARGV[2 * n - 1], items[n], expiries[n]) and 1 or 0
  if outcomes[n] == 1 then done[#done + 1] = token end
end
if #done > 0 then
  redis.call('ZREM', LEASES, unpack(done))
  redis.call('HDEL', ACTIVE, unpack(done))
end
return outcomes
