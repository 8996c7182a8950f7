-- Deletes some of the keys that restart.lua has left. Takes and returns a cursor, 0 at the end.

local leftover = call("HGET", crawl, "leftover")
if not leftover then
  return "0"
end
local pattern = string.sub(prefix, 1, -#id - 2) .. leftover .. ":*"
local cursor, keys = unpack(call("SCAN", args, "MATCH", pattern, "COUNT", 5000))
for _, key in ipairs(keys) do
  call("UNLINK", key)
end
if cursor == "0" then
  call("HDEL", crawl, "leftover")
end
return cursor
