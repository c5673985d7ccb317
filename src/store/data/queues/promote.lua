-- Promotes keywall's own jobs, and takes them out of the index.
-- A key of the wrong type must fail before the first write.
if #due > 0 then redis.call('HLEN', KEYS.index) end
local wait = move_due()
local is_due, is_done = {}, {}
for _, member in ipairs(due) do is_due[member] = true end
for _, member in ipairs(due) do
  local id = member:match('^{"keywall":1,"id":"([^"]+)"')
  if id and not is_done[id] then
    local before, after = indexed(id), {}
    for _, item in ipairs(before) do
      if not is_due[item] then after[#after + 1] = item end
    end
    reindex(id, before, after)
    is_done[id] = true
  end
end
drop_spare_fields()
return wait
