-- Writes one batch, unless it was written before and only the reply was lost.
-- Returns how many counted offers were duplicates.
if stored_commits > commits then
  return 0
end

local totals = call("HMGET", crawl, "seen", "unfinished", "turn", "sources", "stamp")
local seen, unfinished = totals[1] or 0, totals[2] or 0
local turn, sources = totals[3] or 0, totals[4] or 0
-- With the time, an entry's id is never used again, even if Redis loses its last writes.
local stamp = digits(math.max(now(), tonumber(totals[5]) or 0))
local due, ledger = prefix .. "due", prefix .. "ledger"
local offered, counts, duplicates = {}, {}, 0

local function enqueue(digest, queue, rank, record)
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
  local entry = call("XADD", stream, stamp .. "-" .. digits(turn), "rank", rank, "job", record)
  call("HSET", due, digest, entry .. " " .. queue)
end

-- Takes a job out of its queue. False if another worker has done so.
local function dequeue(digest, job)
  local stream, entry, queue = locate(job)
  if call("XDEL", stream, entry) == 0 then
    return false
  end
  unfinished = unfinished - 1
  call("XACK", stream, GROUP, entry)
  call("HDEL", due, digest)
  if call("XLEN", stream) == 0 then
    local priority, host = string.match(queue, "^(.-):(.*)$")
    call("DEL", stream)
    call("SREM", prefix .. "queues", queue)
    call("ZREM", prefix .. "priorities:" .. host, priority)
    offered[queue] = nil
  end
  return true
end

local function release(digest, job, deaths)
  call("SREM", prefix .. "held:" .. worker, job)
  if deaths > 0 then
    call("HDEL", prefix .. "deaths", job)
  end
  return dequeue(digest, job)
end

-- Takes out a job that no worker holds, if its priority is below a bound. Returns its rank.
local function withdraw(digest, below)
  local job = call("HGET", due, digest)
  if not job then
    return nil
  end
  local stream, entry, queue = locate(job)
  if below and tonumber(string.match(queue, "^(.-):")) >= below then
    return nil
  end
  local found = call("XRANGE", stream, entry, entry)[1]
  local holder = found and call("XPENDING", stream, GROUP, entry, entry, 1)[1]
  if found and (not holder or holder[2] == NOBODY) then
    dequeue(digest, job)
    return found[2][2]
  end
end

local function outcome_of(digest)
  return string.match(call("HGET", ledger, digest) or "", "^%l+")
end

local function erase(digest)
  local outcome = outcome_of(digest)
  if outcome then
    call("HDEL", ledger, digest)
    call("HDEL", prefix .. "kept", digest)
    counts[outcome] = (counts[outcome] or 0) - 1
  end
end

local function enter(digest, entry)
  local outcome, line, kept, findings = unpack(entry)
  if call("HSET", ledger, digest, outcome .. " " .. line) == 1 then
    counts[outcome] = (counts[outcome] or 0) + 1
  end
  if kept ~= "" then
    call("HSET", prefix .. "kept", digest, kept)
  end
  for _, finding in ipairs(findings) do
    if call("SADD", prefix .. "finding-digests", finding[1]) == 1 then
      call("RPUSH", prefix .. "findings", finding[2])
    end
  end
end

local function is_seen(digest)
  return call("SISMEMBER", prefix .. "seen", digest) == 1
end

-- Marks a key as seen, and says whether it is new. What was noted of it goes.
local function see(digest)
  if call("SADD", prefix .. "seen", digest) == 0 then
    return false
  end
  seen = seen + 1
  erase(digest)
  return true
end

local function outrank(digest)
  return see(digest) or withdraw(digest)
end

-- Queues or parks a job. False if it is a duplicate.
local function admit(job)
  local digest, rank = job.digest, job.rank or 0
  if job.link and not job.replaces_link and is_seen(job.link) and not is_seen(digest) then
    return false
  elseif see(digest) then
    if job.link then
      outrank(job.link)
    end
    rank = job.family and call("HINCRBY", prefix .. "families", job.family, 1) or rank
  elseif job.reopens and outcome_of(digest) == job.reopens then
    erase(digest)
  else
    rank = job.lifts_below and withdraw(digest, tonumber(job.lifts_below))
    if not rank then
      return false
    end
  end
  if job.is_parked and call("SISMEMBER", prefix .. "sites", job.host) == 0 then
    local parked = table.concat({ job.priority, rank, digest, job.record }, " ")
    call("RPUSH", prefix .. "parked:" .. job.host, parked)
    if job.parked_entry then
      enter(digest, job.parked_entry)
    end
  else
    enqueue(digest, job.priority .. ":" .. job.host, rank, job.record)
  end
  return true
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
      local priority, rank, digest, record = string.match(parked, "^(%S+) (%S+) (%S+) (.*)$")
      erase(digest)
      enqueue(digest, priority .. ":" .. host, rank, record)
    end
    call("DEL", prefix .. "parked:" .. host)
  end
end

for _, addition in ipairs(args.additions) do
  add_items(addition)
end

for key, note in pairs(args.files or {}) do
  note_file(key, note)
end

for _, settled in ipairs(args.settled) do
  local digest, job, deaths, entry = unpack(settled)
  local is_first -- two workers may have done the same
  if job ~= "" then
    is_first = release(digest, job, deaths)
  else
    is_first = see(digest) or not (outcome_of(digest) or call("HEXISTS", due, digest) == 1)
  end
  if is_first then
    enter(digest, entry)
  end
end

for _, dropped in ipairs(args.dropped) do
  release(unpack(dropped))
end

for _, job in ipairs(args.offers) do
  if not admit(job) and job.is_counted then
    duplicates = duplicates + 1
  end
end

for _, digest in ipairs(args.outranked) do
  outrank(digest)
end

for _, noted in ipairs(args.noted) do
  if not is_seen(noted[1]) then
    erase(noted[1])
    enter(noted[1], noted[2])
  end
end

for _, digest in ipairs(args.erased) do
  if not is_seen(digest) then
    erase(digest)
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

for digest, value in pairs(args.notes) do
  call("HSET", prefix .. "notes", digest, value)
end

for outcome, change in pairs(counts) do
  call("HINCRBY", prefix .. "counts", outcome, change)
end

call(
  "HSET", crawl, "seen", seen, "unfinished", unfinished, "turn", turn,
  "sources", sources, "stamp", stamp, "commits:" .. worker, commits + 1
)
return duplicates
