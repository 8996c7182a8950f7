-- Hands out jobs, each as {id, rank, record, deaths}, and says how the crawl stands.
local held, jobs = prefix .. "held:" .. worker, {}
local DAMAGED = redis.error_reply("DAMAGED keys are missing")

local function hand_out(queue, entries, deaths)
  for _, entry in ipairs(entries) do
    local job = entry[1] .. " " .. queue
    call("SADD", held, job)
    jobs[#jobs + 1] = { job, entry[2][2], entry[2][4], deaths }
  end
  return #entries
end

-- Jobs that were given back come first. Returns how many of `count` are still wanted.
local function take_from(queue, count)
  local stream = prefix .. "queue:" .. queue
  for _, pending in ipairs(call("XPENDING", stream, GROUP, "-", "+", count, NOBODY)) do
    count = count - hand_out(queue, call("XCLAIM", stream, GROUP, worker, 0, pending[1]), 0)
  end
  if count == 0 then
    return 0
  end
  local read = call("XREADGROUP", "GROUP", GROUP, worker, "COUNT", count, "STREAMS", stream, ">")
  return count - hand_out(queue, read and read[1][2] or {}, 0)
end

local function take_turn(host)
  local priorities, count = prefix .. "priorities:" .. host, args.per_host
  while count > 0 do
    local priority = call("ZRANGE", priorities, -1, -1)[1]
    if not priority then
      return call("ZREM", prefix .. "hosts", host)
    end
    count = take_from(priority .. ":" .. host, count)
    if count > 0 then
      call("ZREM", priorities, priority)
    end
  end
  call("ZADD", prefix .. "hosts", now(), host)
end

local function take_turns()
  local skipped, wanted, before = {}, args.hosts, #jobs
  for _, host in ipairs(args.skip) do
    skipped[host] = true
  end
  local most = wanted + #args.skip + 100 -- some may turn out to have no job left
  for _, host in ipairs(call("ZRANGEBYSCORE", prefix .. "hosts", "-inf", now(), "LIMIT", 0, most)) do
    if wanted > 0 and not skipped[host] then
      take_turn(host)
      wanted, before = wanted - (#jobs > before and 1 or 0), #jobs
    end
  end
end

-- A job that a dead worker held runs alone, so that another death can only be its own doing.
local function take_suspect()
  repeat
    local job = call("LPOP", prefix .. "suspects")
    if not job then
      return
    end
    local stream, entry, queue = locate(job)
    if call("EXISTS", stream) == 1 then
      local deaths = call("HGET", prefix .. "deaths", job) or 1
      hand_out(queue, call("XCLAIM", stream, GROUP, worker, 0, entry), deaths)
    end
  until #jobs > 0
end

local function is_any_job_in_sight()
  if call("EXISTS", prefix .. "hosts", prefix .. "suspects") > 0 then
    return true
  end
  for _, other in ipairs(call("ZRANGE", prefix .. "workers", 0, -1)) do
    if call("EXISTS", prefix .. "held:" .. other) == 1 then
      return true
    end
  end
end

local totals = call("HMGET", crawl, "seen", "unfinished", "examiner")
local unfinished, examiner = tonumber(totals[2]) or 0, totals[3]
if call("SCARD", prefix .. "seen") ~= (tonumber(totals[1]) or 0) then
  return DAMAGED
end

-- The count alone must not end a crawl: at its second start after a torn append-only file,
-- Redis applies the first half of the torn batch.
if unfinished <= 0 then
  unfinished = 0
  for _, queue in ipairs(call("SMEMBERS", prefix .. "queues")) do
    unfinished = unfinished + call("XLEN", prefix .. "queue:" .. queue)
  end
end

local is_first = args.is_joining and call("EXISTS", prefix .. "workers") == 0
renew(false)
for _, dead in ipairs(call("ZRANGEBYSCORE", prefix .. "workers", "-inf", now())) do
  remove(dead, true)
  examiner = examiner ~= dead and examiner
end
call(args.is_starting and "SADD" or "SREM", prefix .. "starting", worker)
if args.is_empty_handed then
  give_back(worker, false) -- the jobs of a claim whose reply was lost
end

if args.hosts > 0 then
  if args.is_empty_handed then
    take_suspect()
  end
  -- One worker takes nothing new until its hands are free for the suspects. The others go on.
  local has_suspects = call("EXISTS", prefix .. "suspects") == 1
  if has_suspects and not examiner then
    examiner = worker
    call("HSET", crawl, "examiner", worker)
  elseif examiner and not has_suspects then
    examiner = false
    call("HDEL", crawl, "examiner")
  end
  if #jobs == 0 and examiner ~= worker then
    take_turns()
  end
  if #jobs == 0 and args.is_empty_handed and unfinished > 0 and not is_any_job_in_sight() then
    return DAMAGED
  end
end

local stranded = 0
for _, host in ipairs(args.given_up) do
  for _, priority in ipairs(call("ZRANGE", prefix .. "priorities:" .. host, 0, -1)) do
    stranded = stranded + call("XLEN", prefix .. "queue:" .. priority .. ":" .. host)
  end
end

local others_starting = call("SCARD", prefix .. "starting") - (args.is_starting and 1 or 0)
local sites = call("LRANGE", prefix .. "site-list", args.known_sites, -1)
local counts = call("HGETALL", prefix .. "counts")
return { jobs, unfinished, counts, sites, stranded, others_starting, is_first and 1 or 0 }
