-- Runs in Redis, with the request's key and body.
if redis.call("HEXISTS", "winners", ARGV[1]) == 1 then
  return 1
end
if tonumber(redis.call("GET", "units") or 0) < 1 then
  return 0
end
redis.call("DECR", "units")
redis.call("HSET", "winners", ARGV[1], redis.call("XADD", "requests", "*", "body", ARGV[2]))
return 1
