-- Writes only the record, if the list holds the items that a run gave.
-- ARGV: their number, then the record's fields and values, of which the first is their digest
-- Returns 1 if it does.
local is_same = redis.call('HGET', KEYS.meta, 'digest') == ARGV[3]
  and redis.call('LLEN', KEYS.list) == tonumber(ARGV[1])
if not is_same then return 0 end
set_meta()
return 1
