-- The start of every script but join. Times are microseconds on Redis's clock.
--
-- Format 3. htmlq:NAME:crawl is a hash of format, id, size, sources, tickets and each worker's
-- count of commits; during a migration also of migrating, the old format. The other keys start with
-- htmlq:NAME:ID:, so that no leftover of a deleted crawl is taken for part of a new one. Each round has
-- a new id: previous is the one before, and leftover too until its keys are deleted.
--
--   requests             hash, by the digest of a job's key, of one of these:
--                          "queued HOST PRIORITY RANK TICKET", "held HOST WORKER", "hidden  ",
--                          "OUTCOME HOST seen|noted [URL, REASON, PARENT]"
--   totals               hash of how many of them have each outcome, and are "unfinished"
--   host-totals          the same by "page HOST" and "unfinished HOST"
--   kept-entries         hash of the entries that may be reopened, whole
--   jobs:PRIORITY:HOST   list of "DIGEST TICKET DEATHS JOB"; one counts while its row has that TICKET
--   levels:HOST          sorted set of the priorities that have such a list
--   turns                sorted set of the hosts that have one, by their next turn
--   holds                sorted set of hosts, by the end of their Retry-After
--   pause:SLOT           exists while a download slot waits out its delay
--   workers              sorted set of workers, by the end of their lease
--   starting             set of the workers whose start() may yield more
--   hands:WORKER         hash of "HOST PRIORITY RANK DIGEST TICKET DEATHS JOB", by digest
--   reserved:WORKER      hash of the hosts of the jobs that count against a budget, by digest
--   records:SHELF        hash, by the digest of a record's key
--   news-times           sorted set of the digests in records:news, by their last change
--   news-authors         hash of the worker that made that change
--   links:DIGEST         list of "SOURCE PLACES"; the hash sources has each SOURCE's URL
--   unlinked             hash of the last SOURCE that no longer counts, by the digest of its URL
--   items:LIST           list of one worker's items; the hash item-lists has each LIST's worker
--   withdrawn-items      set of the "LIST INDEX" that are blank
--   provisional-items    hash of the positions that a later visit may replace, by digest
--   files, file-times    hash of the notes on feed files; sorted set of them, by their last change
--   feed-lock            the worker that is writing feeds; feed-writer is the last that did
--   families, targets, redirects:DIGEST
local crawl, id, worker = KEYS[1], ARGV[1], ARGV[2]
local commits, lease, args = tonumber(ARGV[3]), tonumber(ARGV[4]), cjson.decode(ARGV[5])
local call = redis.call
local prefix = string.sub(crawl, 1, -#"crawl" - 1) .. id .. ":"
local requests = prefix .. "requests"

local state = call("HMGET", crawl, "id", "commits:" .. worker, "previous")
if state[3] == id then
  return redis.error_reply("RESTARTED the crawl")
elseif state[1] ~= id then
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

-- How a key stands: its state, its host and the rest. Nothing for one that is not known.
local function row_of(digest)
  return string.match(call("HGET", requests, digest) or "", "^(%S+) (%S*) (.*)$")
end

local function is_due(state)
  return state == "queued" or state == "held"
end

-- Adds a job to its list. Its row is the caller's to write.
local function list_job(command, host, priority, job)
  if call(command, prefix .. "jobs:" .. priority .. ":" .. host, job) == 1 then
    call("ZADD", prefix .. "levels:" .. host, priority, priority)
    call("ZADD", prefix .. "turns", "NX", math.max(now(), hold_end(host)), host)
  end
end
