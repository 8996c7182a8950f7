-- Takes, renews or drops the right to write feeds. The key feed-lock lasts for a lease, and
-- feed-writer stays, to tell a worker that was paused whether another has had the lock meanwhile.
-- Taking it returns the time of the latest note on a file, and the notes since args.since.
local lock, writer = prefix .. "feed-lock", prefix .. "feed-writer"
if (call("GET", lock) or worker) ~= worker then
  return nil
elseif args.is_dropping then
  return call("DEL", lock)
elseif not args.since and call("GET", writer) ~= worker then
  return nil
end
call("SET", lock, worker, "PX", math.ceil(lease / 1000))
call("SET", writer, worker)
if not args.since then
  return 1
end

local latest, notes = args.since, {}
local changed = call("ZRANGEBYSCORE", prefix .. "file-times", "(" .. latest, "+inf", "WITHSCORES")
for index = 1, #changed, 2 do
  notes[#notes + 1] = { changed[index], call("HGET", prefix .. "files", changed[index]) }
  latest = changed[index + 1]
end
return { latest, notes }
