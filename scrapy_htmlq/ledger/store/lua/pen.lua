-- Takes, renews or drops the right to write feeds, which lasts for a lease.
-- Taking it returns the time of the latest note on a file, and the notes since args.since.
local pen = prefix .. "pen"
if (call("GET", pen) or worker) ~= worker then
  return nil
elseif args.is_dropping then
  return call("DEL", pen)
end
call("SET", pen, worker, "PX", math.ceil(lease / 1000))
if not args.since then
  return nil
end

local latest, notes = args.since, {}
local changed = call("ZRANGEBYSCORE", prefix .. "file-times", "(" .. latest, "+inf", "WITHSCORES")
for index = 1, #changed, 2 do
  notes[#notes + 1] = { changed[index], call("HGET", prefix .. "files", changed[index]) }
  latest = changed[index + 1]
end
return { latest, notes }
