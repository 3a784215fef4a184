-- For wrk. Each request takes the next line of `tokens`, the next of `requests` ("METHOD PATH BODY"), and a new key.
--
-- LuaJIT hashes a few bytes of each string, and crawls if many strings agree in those. So lines are kept as they are
-- read, and a request's key is long and comes where it is sampled.
local REQUEST = "%s HTTP/1.1\r\nHost: shop\r\nIdempotency-Key: %08x%08x%08x%08x\r\nAuthorization: Bearer %s\r\n"
  .. "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
local tokens, targets, bodies, sent = {}, {}, {}, 0

local function random()
  return math.random(2 ^ 30)
end

function init(arguments)
  math.randomseed(tonumber(arguments[1]))
  for token in io.lines("tokens") do
    table.insert(tokens, token)
  end
  for line in io.lines("requests") do
    local target, body = line:match("^(%S+ %S+) ?(.*)$")
    table.insert(targets, target)
    table.insert(bodies, body)
  end
end

function request()
  sent = sent + 1
  local line, token = sent % #targets + 1, tokens[sent % #tokens + 1]
  return REQUEST:format(targets[line], random(), random(), random(), random(), token, #bodies[line], bodies[line])
end

function done(run, latency)
  local lost = run.errors.connect + run.errors.read + run.errors.write + run.errors.timeout
  print(("[%d, %d, %d, %d, %d]"):format(run.duration, run.requests, run.errors.status, lost, latency:percentile(99)))
end
