-- Writes one batch, unless it was written before and only the reply was lost.
-- Returns the numbers of the offers that were dropped, from 1.

if stored_commits > commits then
  return {}
elseif args.is_migrating and call("HEXISTS", crawl, "migrating") == 0 then
  call("HSET", crawl, "commits:" .. worker, commits + 1)
  return {} -- another worker has finished the migration, and the crawl has gone on since
end

local numbers = call("HMGET", crawl, "size", "sources", "tickets")
local size, sources, tickets = numbers[1] or 0, numbers[2] or 0, numbers[3] or 0
local kept = prefix .. "kept-entries"
local totals, host_totals, dropped = {}, {}, {}

local function count(state, host, change)
  local name = is_due(state) and "unfinished" or state
  totals[name] = (totals[name] or 0) + change
  if name == "unfinished" or name == "page" then
    host_totals[name .. " " .. host] = (host_totals[name .. " " .. host] or 0) + change
  end
  size = size + change
end

-- Gives a key another row, or none. `state` and `host` are those of the row that it has.
local function put(digest, state, host, row)
  if state then
    count(state, host, -1)
    if not is_due(state) then
      call("HDEL", kept, digest)
    end
  end
  if row then
    local new_state, new_host = string.match(row, "^(%S+) (%S*)")
    count(new_state, new_host, 1)
    call("HSET", requests, digest, row)
  else
    call("HDEL", requests, digest)
  end
end

local function is_seen(state, _, rest)
  return state and string.sub(rest, 1, #"noted ") ~= "noted "
end

local function enter(entry, state, host)
  put(entry.digest, state, host, entry.row)
  if entry.kept then
    call("HSET", kept, entry.digest, entry.kept)
  end
end

local function enqueue(job, rank, state, host)
  tickets = tickets + 1
  local row = { "queued", job.host, job.priority, rank, digits(tickets) }
  local listed = { job.digest, digits(tickets), job.deaths, job.record }
  put(job.digest, state, host, table.concat(row, " "))
  list_job("RPUSH", job.host, job.priority, table.concat(listed, " "))
end

local function release(digest, is_claimed)
  if is_claimed then
    call("HDEL", prefix .. "hands:" .. worker, digest)
  end
  call("HDEL", prefix .. "reserved:" .. worker, digest)
end

local function hide(digest)
  local state, host, rest = row_of(digest)
  if is_due(state) or not is_seen(state, host, rest) then
    put(digest, state, host, "hidden  ")
  end
end

-- Queues a job. False if it is a duplicate.
local function admit(job)
  local state, host, rest = row_of(job.digest)
  local rank = job.rank
  if not is_seen(state, host, rest) then
    if job.link and not job.replaces_link and is_seen(row_of(job.link)) then
      return false
    elseif job.link then
      hide(job.link)
    end
    rank = job.variants and call("HINCRBY", prefix .. "families", job.variants, 1) or rank
  elseif state == "queued" and job.lifts_below then
    local priority
    priority, rank = string.match(rest, "^(%S+) (%S+)")
    if tonumber(priority) >= tonumber(job.lifts_below) then
      return false
    end
  elseif state ~= job.reopens then
    return false
  end
  enqueue(job, rank, state, host)
  return true
end

local function write_record(shelf, digest, value)
  if value == "" then
    call("HDEL", prefix .. "records:" .. shelf, digest)
  else
    call("HSET", prefix .. "records:" .. shelf, digest, value)
  end
  if shelf == "news" then
    local latest = call("ZRANGE", prefix .. "news-times", -1, -1, "WITHSCORES")[2]
    call("ZADD", prefix .. "news-times", digits(math.max(now(), (tonumber(latest) or 0) + 1)), digest)
    call("HSET", prefix .. "news-authors", digest, worker)
  end
end

for host, duration in pairs(args.holds) do
  call("ZREMRANGEBYSCORE", prefix .. "holds", "-inf", now())
  call("ZADD", prefix .. "holds", "GT", now() + duration, host)
  call("ZADD", prefix .. "turns", "XX", "GT", now() + duration, host)
end
for _, addition in ipairs(args.additions) do
  add_items(addition)
end
for key, note in pairs(args.files or {}) do
  note_file(key, note)
end
for _, entry in ipairs(args.settled) do
  release(entry.digest, entry.is_claimed)
  local state, host = row_of(entry.digest)
  if is_due(state) == entry.is_claimed then -- two workers may have done the same
    enter(entry, state, host)
  end
end
for _, job in ipairs(args.returned) do
  release(job.digest, true)
  local state, host, holder = row_of(job.digest)
  if state == "queued" or (state == "held" and holder == worker) then
    enqueue(job, job.rank, state, host)
  end
end
for number, job in ipairs(args.offers) do
  if not admit(job) then
    dropped[#dropped + 1] = number
  end
end
for _, digest in ipairs(args.hidden) do
  release(digest, true)
  hide(digest)
end
for _, entry in ipairs(args.noted) do
  local state, host, rest = row_of(entry.digest)
  if not is_seen(state, host, rest) then
    enter(entry, state, host)
  end
end
for _, digest in ipairs(args.erased) do
  local state, host = row_of(digest)
  if not is_due(state) then
    put(digest, state, host, nil)
  end
end

for _, page in ipairs(args.unlinked) do
  call("HSET", prefix .. "unlinked", page, digits(sources))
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
for _, record in ipairs(args.records) do
  write_record(unpack(record))
end

for name, change in pairs(totals) do
  call("HINCRBY", prefix .. "totals", name, change)
end
for name, change in pairs(host_totals) do
  if change ~= 0 and call("HINCRBY", prefix .. "host-totals", name, change) == 0 then
    call("HDEL", prefix .. "host-totals", name)
  end
end
call("HSET", crawl, "size", size, "sources", sources, "tickets", tickets)
call("HSET", crawl, "commits:" .. worker, commits + 1)
return dropped
