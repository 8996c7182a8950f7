-- Writes one batch, unless it was written before and only the reply was lost.
if stored_commits > commits then
  return
end

local totals = call("HMGET", crawl, "pages", "seen", "unfinished", "turn", "sources", "stamp")
local pages, seen, unfinished = totals[1] or 0, totals[2] or 0, totals[3] or 0
local turn, sources = totals[4] or 0, totals[5] or 0
-- With the time, an entry's id is never used again, even if Redis loses its last writes.
local stamp = digits(math.max(now(), tonumber(totals[6]) or 0))
local offered = {}

local function enqueue(queue, rank, record)
  local stream = prefix .. "queue:" .. queue
  if not offered[queue] then
    offered[queue] = true
    if call("EXISTS", stream) == 0 then
      call("XGROUP", "CREATE", stream, GROUP, "0", "MKSTREAM")
      call("SADD", prefix .. "queues", queue)
    end
    offer(queue)
  end
  turn, unfinished = turn + 1, unfinished + 1
  call("XADD", stream, stamp .. "-" .. digits(turn), "rank", rank, "job", record)
end

local function is_new(digest)
  local added = call("SADD", prefix .. "seen", digest)
  seen = seen + added
  return added == 1
end

for host, duration in pairs(args.holds) do
  call("ZREMRANGEBYSCORE", prefix .. "holds", "-inf", now())
  call("ZADD", prefix .. "holds", "GT", now() + duration, host)
  call("ZADD", prefix .. "hosts", "XX", "GT", now() + duration, host)
end

for _, host in ipairs(args.sites) do
  if call("SADD", prefix .. "sites", host) == 1 then
    call("RPUSH", prefix .. "site-list", host)
    for _, parked in ipairs(call("LRANGE", prefix .. "parked:" .. host, 0, -1)) do
      local priority, rank, record = string.match(parked, "^(%S+) (%S+) (.*)$")
      enqueue(priority .. ":" .. host, rank, record)
    end
    call("DEL", prefix .. "parked:" .. host)
  end
end

for _, digest in ipairs(args.seen) do
  is_new(digest)
end

for _, job in ipairs(args.jobs) do
  local digest, host, priority, is_parked, family, record = unpack(job)
  if is_new(digest) then
    local rank = family == "" and 0 or call("HINCRBY", prefix .. "families", family, 1)
    if is_parked and call("SISMEMBER", prefix .. "sites", host) == 0 then
      call("RPUSH", prefix .. "parked:" .. host, priority .. " " .. rank .. " " .. record)
    else
      enqueue(priority .. ":" .. host, rank, record)
    end
  end
end

pages = pages + args.pages
for _, done in ipairs(args.done) do
  local job, is_page, deaths = unpack(done)
  local stream, entry, queue = locate(job)
  call("SREM", prefix .. "held:" .. worker, job)
  if deaths > 0 then
    call("HDEL", prefix .. "deaths", job)
  end
  if call("XDEL", stream, entry) == 1 then
    unfinished = unfinished - 1
    call("XACK", stream, GROUP, entry)
    if call("XLEN", stream) == 0 then
      local priority, host = string.match(queue, "^(.-):(.*)$")
      call("DEL", stream)
      call("SREM", prefix .. "queues", queue)
      call("ZREM", prefix .. "priorities:" .. host, priority)
    end
  elseif is_page then -- another worker did it too, and has counted it
    pages = pages - 1
  end
end

for _, page in ipairs(args.links) do
  sources = sources + 1
  local source = digits(sources)
  call("HSET", prefix .. "sources", source, page[1])
  for _, link in ipairs(page[2]) do
    local digest, target, places = unpack(link)
    if call("RPUSH", prefix .. "links:" .. digest, source .. " " .. places) == 1 then
      call("RPUSH", prefix .. "targets", target)
    end
  end
end

for _, redirect in ipairs(args.redirects) do
  call("SADD", prefix .. "redirects:" .. redirect[1], redirect[2])
end

for _, finding in ipairs(args.findings) do
  if call("SADD", prefix .. "finding-digests", finding[1]) == 1 then
    call("RPUSH", prefix .. "findings", finding[2])
  end
end

for digest, value in pairs(args.notes) do
  call("HSET", prefix .. "notes", digest, value)
end

call(
  "HSET", crawl, "pages", pages, "seen", seen, "unfinished", unfinished, "turn", turn,
  "sources", sources, "stamp", stamp, "commits:" .. worker, commits + 1
)
