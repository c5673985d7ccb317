-- About what a page takes of Redis's memory, and what all pages take.
local function page_bytes(id) return math.floor(#id * 5 / 4) + 56 end
local function stored_bytes()
  local pages = redis.call('HLEN', KEYS.pages)
  -- Pages that were stored with no sum of their sizes are taken to be of a usual size.
  return pages > 0 and (tonumber(redis.call('GET', KEYS.bytes)) or pages * 100) or 0
end
