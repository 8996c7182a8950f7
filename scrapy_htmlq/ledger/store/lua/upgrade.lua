-- One step from format 1: what only the client can give, since Redis has no BLAKE2.
if call("HEXISTS", crawl, "upgrading") == 0 then
  return
end
for _, job in ipairs(args.due) do
  local stream, entry = locate(job[2])
  if #call("XRANGE", stream, entry, entry) == 1 then
    call("HSET", prefix .. "due", job[1], job[2])
  end
end
for _, parked in ipairs(args.parked) do
  call("LSET", prefix .. "parked:" .. parked[1], parked[2], parked[3])
end
if args.discarded then
  for _, host in ipairs(args.discarded) do
    call("DEL", prefix .. "parked:" .. host)
  end
  call("DEL", prefix .. "findings-1")
  call("HDEL", crawl, "upgrading", "pages")
end
