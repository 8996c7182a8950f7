-- The journal's part of a commit. Items are added while their job is still queued.

-- Before anything is written. A commit that only lost its reply is not refused.
if args.needs_feed_lock and stored_commits == commits then
  if call("GET", prefix .. "feed-writer") ~= worker then
    return redis.error_reply("UNLOCKED by another worker")
  end
end

-- Whether no other worker has finished the same work.
local function is_ours(addition)
  if addition.job ~= "" and not is_due(row_of(addition.job)) then
    return false
  end
  return (call("HGET", prefix .. "provisional-items", addition.digest) or "[]") == addition.earlier
end

local function blank(list, index)
  if tonumber(index) < call("LLEN", prefix .. "items:" .. list) then
    call("LSET", prefix .. "items:" .. list, index, "")
  end
  call("SADD", prefix .. "withdrawn-items", list .. " " .. index)
end

local function add_items(addition)
  local does_count = is_ours(addition)
  call("HSETNX", prefix .. "item-lists", addition.list, worker)
  for _, item in ipairs(addition.items) do
    local length = call("RPUSH", prefix .. "items:" .. addition.list, item)
    if not does_count then
      blank(addition.list, length - 1)
    end
  end
  if not does_count then
    return
  end
  for _, position in ipairs(addition.withdrawn) do
    blank(unpack(position))
  end
  if addition.provisional ~= "[]" then
    call("HSET", prefix .. "provisional-items", addition.digest, addition.provisional)
  elseif addition.earlier ~= "[]" then
    call("HDEL", prefix .. "provisional-items", addition.digest)
  end
end

local function version_of(note)
  return tonumber(string.match(note or "", '"version":(%d+)'))
end

-- A note that is repeated after Redis lost it does not replace a later one.
local function note_file(key, note)
  local stored = version_of(call("HGET", prefix .. "files", key)) or 0
  if (version_of(note) or math.huge) <= stored then
    return
  end
  local latest = call("ZRANGE", prefix .. "file-times", -1, -1, "WITHSCORES")[2]
  call("ZADD", prefix .. "file-times", digits(math.max(now(), (tonumber(latest) or 0) + 1)), key)
  call("HSET", prefix .. "files", key, note)
end
