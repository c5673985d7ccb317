-- The index finds delayed jobs by id. An id can come again once it is forgotten, so several may
-- wait under it: the first in the field `id`, the nth in `id"n`. No id holds a quote.
local MAX_NAMESAKES = 100

local function index_field(id, n) return n == 1 and id or id .. '"' .. n end

local function indexed(id)
  local items = {}
  if id:find('"', 1, true) then return items end
  repeat
    local item = redis.call('HGET', KEYS.index, index_field(id, #items + 1))
    items[#items + 1] = item or nil
  until not item
  return items
end

-- Fields that `reindex` no longer needs. They go together, at the end.
local spare_fields = {}

local function reindex(id, before, after)
  for n, item in ipairs(after) do
    if item ~= before[n] then redis.call('HSET', KEYS.index, index_field(id, n), item) end
  end
  for n = #after + 1, #before do spare_fields[#spare_fields + 1] = index_field(id, n) end
end

local function drop_spare_fields()
  -- `unpack` takes at most 8,000.
  for first = 1, #spare_fields, 1000 do
    redis.call('HDEL', KEYS.index, unpack(spare_fields, first, math.min(first + 999, #spare_fields)))
  end
end

