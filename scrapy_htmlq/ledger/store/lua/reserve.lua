-- Says for each job whether the budgets have room for it, as the numbers of Room.

local GRANTED, NOT_YET, CRAWL_IS_FULL, HOST_IS_FULL = 0, 1, 2, 3
local most, most_of_host = args.pages or math.huge, args.host_pages or math.huge
local pages = tonumber(call("HGET", prefix .. "totals", "page")) or 0
local own = prefix .. "reserved:" .. worker
local reserved, reserved_of, rooms = 0, {}, {}

local function count(host)
  reserved, reserved_of[host] = reserved + 1, (reserved_of[host] or 0) + 1
end

for _, job in ipairs(args.jobs) do
  call("HDEL", own, job[1]) -- the reply to an earlier call may have been lost
end
for _, other in ipairs(call("ZRANGE", prefix .. "workers", 0, -1)) do
  for _, host in ipairs(call("HVALS", prefix .. "reserved:" .. other)) do
    count(host)
  end
end

for index, job in ipairs(args.jobs) do
  local digest, host = unpack(job)
  local of_host = tonumber(call("HGET", prefix .. "host-totals", "page " .. host)) or 0
  if pages >= most then
    rooms[index] = CRAWL_IS_FULL
  elseif of_host >= most_of_host then
    rooms[index] = HOST_IS_FULL
  elseif pages + reserved >= most or of_host + (reserved_of[host] or 0) >= most_of_host then
    rooms[index] = NOT_YET
  else
    rooms[index] = GRANTED
    call("HSET", own, digest, host)
    count(host)
  end
end
return rooms
