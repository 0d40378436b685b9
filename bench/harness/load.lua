-- For wrk: a new URL on every request, spread over all routes, and a check of every response.
-- Arguments: the number of routes, the upstream's port, the first item number.
local STRIDE = 7919
local routes, expected, item
local threads = {}
wrong = 0

function setup(thread)
  threads[#threads + 1] = thread
end

function init(args)
  routes, item = tonumber(args[1]), tonumber(args[3])
  expected = '^{"upstream":' .. args[2] .. ',"path":"/items/%d+"}$'
end

function request()
  item = item + 1
  local route = item * STRIDE % routes
  return string.format(
    'GET /s%d/items/%d HTTP/1.1\r\nHost: s%d.example.com\r\nUser-Agent: wrk\r\nAccept: application/json\r\n\r\n',
    route, item, route)
end

function response(status, _, body)
  if status ~= 200 or not body:find(expected) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get('wrong') + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format('{"requests":%d,"failed":%d,"seconds":%f,"p50":%f,"p99":%f}',
    summary.requests, failed, summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
