local function schedule(job, due)
  if due <= now then return redis.call('RPUSH', KEYS.ready, encode(job, now)) end
  -- A zset would merge two jobs that are alike to the millisecond.
  local item = encode(job, due)
  while redis.call('ZADD', KEYS.delayed, due, item) == 0 do
    due = due + 1
    item = encode(job, due)
  end
  local count = #indexed(job.id)
  if count < MAX_NAMESAKES then redis.call('HSET', KEYS.index, index_field(job.id, count + 1), item) end
end

