-- Begins a crawl unless it exists. Returns its format and its id.
-- One of an older format is marked for migration, unless a worker of that format is alive.

local crawl, call = KEYS[1], redis.call
local NEVER_CAUGHT_UP = -2147483648
if call("EXISTS", crawl) == 0 then
  call("HSET", crawl, "format", ARGV[1], "id", ARGV[2])
end
local format, id = unpack(call("HMGET", crawl, "format", "id"))

if id and tonumber(format) < tonumber(ARGV[1]) then
  local workers = string.sub(crawl, 1, -#"crawl" - 1) .. id .. ":workers"
  if call("ZCOUNT", workers, call("TIME")[1] .. "000000", "+inf") == 0 then
    -- One that is only paused stops at its next call, as it does when Redis has lost its commits.
    for _, field in ipairs(call("HKEYS", crawl)) do
      if string.match(field, "^commits:") then
        call("HSET", crawl, field, NEVER_CAUGHT_UP)
      end
    end
    for _, worker in ipairs(call("ZRANGE", workers, 0, -1)) do
      call("HSET", crawl, "commits:" .. worker, NEVER_CAUGHT_UP)
    end
    call("HSET", crawl, "format", ARGV[1], "migrating", format)
  end
end
return call("HMGET", crawl, "format", "id")
