-- The start of every script but join. Times are microseconds on Redis's clock.
--
-- Format 2. htmlq:NAME:crawl is a hash of format, id, seen, unfinished, turn, stamp,
-- sources, examiner, upgrading and each worker's count of commits. The other keys start with
-- htmlq:NAME:ID:, so that no leftover of a deleted crawl is taken for part of a new one.
--
--   seen                 set of the digests of job keys
--   due                  hash of the id of each unfinished job, by digest
--   ledger               hash of "OUTCOME [URL, REASON]", by digest; counts has their numbers
--   kept                 hash of the entries that are not final, whole
--   queue:PRIORITY:HOST  stream of jobs, with one consumer group
--   queues               set of the PRIORITY:HOST that have a stream
--   priorities:HOST      sorted set of those priorities whose stream may have a job to hand out
--   hosts                sorted set of the hosts that have such a stream, by their next turn
--   parked:HOST          list of "PRIORITY RANK DIGEST JOB", until the host becomes a site
--   holds                sorted set of hosts, by the end of their Retry-After
--   pause:SLOT           exists while a download slot waits out its delay
--   workers              sorted set of workers, by the end of their lease
--   starting             set of the workers whose start() may yield more
--   held:WORKER          set of job ids, each "ENTRY PRIORITY:HOST"
--   deaths, suspects     how many workers died holding a job; list of those to run alone
--   links:DIGEST         list of "SOURCE PLACES"; the hash sources has each SOURCE's URL
--   items:LIST           list of one worker's items; the hash item-lists has each LIST's worker
--   withdrawn-items      set of the "LIST INDEX" that are blank
--   provisional-items    hash of the positions that a later visit may replace, by digest
--   files, file-times    hash of the notes on feed files; sorted set of them, by their last change
--   pen                  the worker that is writing feeds
--   sites, site-list, families, targets, redirects:DIGEST, findings, finding-digests, notes
local crawl, id, worker = KEYS[1], ARGV[1], ARGV[2]
local commits, lease, args = tonumber(ARGV[3]), tonumber(ARGV[4]), cjson.decode(ARGV[5])
local call = redis.call
local prefix = string.sub(crawl, 1, -#"crawl" - 1) .. id .. ":"
local GROUP, NOBODY = "workers", "nobody"

local state = call("HMGET", crawl, "id", "commits:" .. worker)
if state[1] ~= id then
  return redis.error_reply("GONE the crawl")
end
local stored_commits = tonumber(state[2]) or 0
if stored_commits < commits then
  return redis.error_reply("BEHIND " .. stored_commits)
end

local time
local function now()
  time = time or call("TIME")
  return time[1] * 1000000 + time[2]
end

local function digits(number)
  return string.format("%.0f", number)
end

local function hold_end(host)
  return tonumber(call("ZSCORE", prefix .. "holds", host)) or 0
end

-- Note that a queue has jobs to hand out.
local function offer(queue)
  local priority, host = string.match(queue, "^(.-):(.*)$")
  if call("ZADD", prefix .. "priorities:" .. host, priority, priority) == 1 then
    call("ZADD", prefix .. "hosts", "NX", math.max(now(), hold_end(host)), host)
  end
end

-- The stream, entry and queue that a job's id names.
local function locate(job)
  local entry, queue = string.match(job, "^(%S+) (.*)$")
  return prefix .. "queue:" .. queue, entry, queue
end

