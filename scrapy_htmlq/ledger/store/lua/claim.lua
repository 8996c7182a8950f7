-- Hands out jobs, as they stand in hands:WORKER, and says how the crawl stands.

local hands, turns, jobs = prefix .. "hands:" .. worker, prefix .. "turns", {}
local DAMAGED = redis.error_reply("DAMAGED keys are missing")
local SPARE_HOSTS = 100 -- some may turn out to have no job left

local function hand_out(host, priority, job)
  local digest, ticket = string.match(job, "^(%S+) (%S+)")
  local state, _, rest = row_of(digest)
  local rank, valid_ticket = string.match(rest or "", "^%S+ (%S+) (%S+)$")
  if state == "queued" and ticket == valid_ticket then
    jobs[#jobs + 1] = table.concat({ host, priority, rank, job }, " ")
    call("HSET", requests, digest, "held " .. host .. " " .. worker)
    call("HSET", hands, digest, jobs[#jobs])
  end
end

local function take_turn(host, floor)
  local levels, enough = prefix .. "levels:" .. host, #jobs + args.per_host
  while true do
    local priority = call("ZRANGE", levels, -1, -1)[1]
    if not priority then
      return call("ZREM", turns, host)
    elseif #jobs >= enough or tonumber(priority) <= floor then
      return call("ZADD", turns, now(), host)
    end
    local list = prefix .. "jobs:" .. priority .. ":" .. host
    for _, job in ipairs(call("LPOP", list, enough - #jobs) or {}) do
      hand_out(host, priority, job)
    end
    if call("EXISTS", list) == 0 then
      call("ZREM", levels, priority)
    end
  end
end

local function take_turns()
  local skipped, wanted, before = {}, args.hosts, #jobs
  for _, host in ipairs(args.skip) do
    skipped[host] = true
  end
  local most = wanted + #args.skip + SPARE_HOSTS
  for _, host in ipairs(call("ZRANGEBYSCORE", turns, "-inf", now(), "LIMIT", 0, most)) do
    if wanted > 0 and not skipped[host] then
      take_turn(host, -math.huge)
      args.urgent[host] = nil
      wanted, before = wanted - (#jobs > before and 1 or 0), #jobs
    end
  end
end

local function is_any_job_in_sight()
  if call("EXISTS", turns) == 1 then
    return true
  end
  for _, other in ipairs(call("ZRANGE", prefix .. "workers", 0, -1)) do
    if call("EXISTS", prefix .. "hands:" .. other) == 1 then
      return true
    end
  end
end

local function others_news()
  local news, latest = {}, args.news_read
  local changed = call("ZRANGEBYSCORE", prefix .. "news-times", "(" .. latest, "+inf", "WITHSCORES")
  for index = 1, #changed, 2 do
    if call("HGET", prefix .. "news-authors", changed[index]) ~= worker then
      news[#news + 1] = call("HGET", prefix .. "records:news", changed[index]) or nil
    end
    latest = changed[index + 1]
  end
  return news, latest
end

local size = tonumber(call("HGET", crawl, "size")) or 0
if call("HLEN", requests) ~= size or (size > 0 and call("EXISTS", prefix .. "totals") == 0) then
  return DAMAGED
end

local is_first = args.is_joining and call("EXISTS", prefix .. "workers") == 0
renew(false)
for _, dead in ipairs(call("ZRANGEBYSCORE", prefix .. "workers", "-inf", now())) do
  remove(dead, true)
end
call(args.is_starting and "SADD" or "SREM", prefix .. "starting", worker)
if args.is_empty_handed then
  give_back(worker, 0) -- the jobs of a claim whose reply was lost
end

if args.hosts > 0 then
  take_turns()
  local unfinished = tonumber(call("HGET", prefix .. "totals", "unfinished")) or 0
  if #jobs == 0 and args.is_empty_handed and unfinished > 0 and not is_any_job_in_sight() then
    return DAMAGED
  end
end
for host, floor in pairs(args.urgent) do
  if hold_end(host) <= now() then
    take_turn(host, tonumber(floor))
  end
end

local stranded = 0
for _, host in ipairs(args.given_up) do
  stranded = stranded + (call("HGET", prefix .. "host-totals", "unfinished " .. host) or 0)
end
local others_starting = call("SCARD", prefix .. "starting") - (args.is_starting and 1 or 0)
local news, latest = others_news()
local totals = call("HGETALL", prefix .. "totals")
return { jobs, totals, news, latest, stranded, others_starting, is_first and 1 or 0 }
