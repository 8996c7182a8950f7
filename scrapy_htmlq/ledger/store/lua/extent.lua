-- The lists of items that this worker is to write, and their lengths.
local lists = args.with_orphans and call("HGETALL", prefix .. "item-lists") or { args.list, worker }
local is_over = (tonumber(call("HGET", prefix .. "totals", "unfinished")) or 0) == 0
local extent = {}
for index = 1, #lists, 2 do
  local list, owner = lists[index], lists[index + 1]
  local is_alive = (tonumber(call("ZSCORE", prefix .. "workers", owner)) or 0) > now()
  if args.is_whole or owner == worker or is_over or not is_alive then
    extent[#extent + 1] = { list, call("LLEN", prefix .. "items:" .. list) }
  end
end
return extent
