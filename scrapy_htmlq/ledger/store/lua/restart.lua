-- Empties the crawl by giving it a new id, unless a record has changed or a worker is still at it.
-- Returns 0 if it has done so, -1 if the record has changed, and else the milliseconds until the
-- leases end. sweep.lua then deletes the old id's keys.

local records = "records:" .. args.shelf
if (call("HGET", prefix .. records, args.key) or cjson.null) ~= args.expected then
  return -1
end
local last_lease = tonumber(call("ZRANGE", prefix .. "workers", -1, -1, "WITHSCORES")[2]) or 0
local wait = math.max(math.ceil((last_lease - now()) / 1000), call("PTTL", prefix .. "feed-lock"))
if wait > 0 then
  return wait
end

local fresh = string.sub(prefix, 1, -#id - 2) .. args.id .. ":"
if call("EXISTS", prefix .. "records:" .. args.kept) == 1 then
  call("RENAME", prefix .. "records:" .. args.kept, fresh .. "records:" .. args.kept)
end
call("HSET", fresh .. records, args.key, args.value)
local format = call("HGET", crawl, "format")
call("DEL", crawl)
call("HSET", crawl, "format", format, "id", args.id, "previous", id, "leftover", id)
return 0
