-- Queues a batch of page views once, however often it is retried.
-- ARGV: batch number, batch
if tonumber(ARGV[1]) > (tonumber(redis.call('GET', KEYS.writer)) or 0) then
  redis.call('RPUSH', KEYS.inbox, ARGV[2])
  redis.call('SET', KEYS.writer, ARGV[1])
end
