-- Makes a list's record hold just the fields and values that follow the first argument.
local function set_meta()
  local is_new = {}
  for at = 2, #ARGV, 2 do is_new[ARGV[at]] = true end
  redis.call('HSET', KEYS.meta, unpack(ARGV, 2))
  for _, field in ipairs(redis.call('HKEYS', KEYS.meta)) do
    if not is_new[field] then redis.call('HDEL', KEYS.meta, field) end
  end
end
