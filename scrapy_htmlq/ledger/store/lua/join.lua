-- Begins a crawl unless it exists. Returns its format and its id.
local crawl, call = KEYS[1], redis.call
local time = call("TIME")
if call("EXISTS", crawl) == 0 then
  call("HSET", crawl, "format", ARGV[1], "id", ARGV[2])
end
local state = call("HMGET", crawl, "format", "id")

-- From format 1, unless a worker of that format is still alive. upgrade.lua does the rest.
local prefix = string.sub(crawl, 1, -#"crawl" - 1) .. state[2] .. ":"
if state[1] == "1" and call("ZCOUNT", prefix .. "workers", time[1] .. "000000", "+inf") == 0 then
  if call("EXISTS", prefix .. "findings") == 1 then
    call("RENAME", prefix .. "findings", prefix .. "findings-1")
  end
  call("DEL", prefix .. "finding-digests")
  call("HSET", crawl, "format", ARGV[1], "upgrading", 1)
  state[1] = ARGV[1]
end
return state
