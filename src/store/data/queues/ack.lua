-- Ends jobs as done.
-- ARGV: for each, its id and token
-- Returns 1 for each lease that still held and 0 for each lost one.
local any_expired = redis.call('ZCOUNT', KEYS.leases, '-inf', now) > 0
local outcomes, done = {}, {}
for at = 1, #ARGV, 2 do
  local id, token = ARGV[at], ARGV[at + 1]
  local item = any_expired and leased_item(id, token) or not any_expired and redis.call('HGET', KEYS.active, token)
  local holds = item and item:match(HEAD) == id
  outcomes[#outcomes + 1] = holds and 1 or 0
  if holds then done[#done + 1] = token end
end
if #done > 0 then write_though_full() end
tally('done', #done)
end_leases(done)
return outcomes
