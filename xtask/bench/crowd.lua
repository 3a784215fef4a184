-- For wrk. Each request takes the next line of `tokens`, the next of `requests` ("METHOD PATH BODY"), and a new key.
local tokens, heads, tails, sent = {}, {}, {}, 0

function init(arguments)
  math.randomseed(tonumber(arguments[1]))
  for token in io.lines("tokens") do
    table.insert(tokens, "Authorization: Bearer " .. token .. "\r\nIdempotency-Key: ")
  end
  for line in io.lines("requests") do
    local target, body = line:match("^(%S+ %S+) ?(.*)$")
    table.insert(heads, target .. " HTTP/1.1\r\nHost: shop\r\nContent-Type: application/json\r\n")
    table.insert(tails, "\r\nContent-Length: " .. #body .. "\r\n\r\n" .. body)
  end
end

function request()
  sent = sent + 1
  local line = sent % #heads + 1
  return ("%s%s%x-%x%s"):format(heads[line], tokens[sent % #tokens + 1], math.random(2 ^ 30), sent, tails[line])
end

function done(run, latency)
  local lost = run.errors.connect + run.errors.read + run.errors.write + run.errors.timeout
  print(("[%d, %d, %d, %d, %d]"):format(run.duration, run.requests, run.errors.status, lost, latency:percentile(99)))
end
