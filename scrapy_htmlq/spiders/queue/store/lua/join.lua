-- Begins a crawl unless it exists. Returns its format, its id and its age in milliseconds.
local crawl = KEYS[1]
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if redis.call("EXISTS", crawl) == 0 then
  redis.call("HSET", crawl, "format", ARGV[1], "id", ARGV[2], "began", now)
end
local state = redis.call("HMGET", crawl, "format", "id", "began")
return { state[1], state[2], now - (tonumber(state[3]) or now) }
