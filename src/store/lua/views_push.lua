-- Queues a batch of page views once, however often it is retried.
-- KEYS: inbox list, this writer's last batch number
-- ARGV: batch number, batch, seconds to remember the writer
if tonumber(ARGV[1]) > (tonumber(redis.call('GET', KEYS[2])) or 0) then
  redis.call('RPUSH', KEYS[1], ARGV[2])
  redis.call('SET', KEYS[2], ARGV[1], 'EX', ARGV[3])
end
