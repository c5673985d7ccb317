local function leased_item(id, token)
  local item, expiry = redis.call('HGET', KEYS.active, token), redis.call('ZSCORE', KEYS.leases, token)
  return item and expiry and tonumber(expiry) > now and item:match(HEAD) == id and item
end

local function end_leases(tokens)
  if #tokens == 0 then return end
  redis.call('ZREM', KEYS.leases, unpack(tokens))
  redis.call('HDEL', KEYS.active, unpack(tokens))
end

