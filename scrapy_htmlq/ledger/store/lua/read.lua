-- One reading command, behind the check that the crawl is still whole in Redis.
-- Without a key, it reads the crawl's own hash. For SCAN, the key is a pattern.
if args[1] == "SCAN" then
  return call("SCAN", args[3], "MATCH", prefix .. args[2], unpack(args, 4))
end
return call(args[1], args[2] == cjson.null and crawl or prefix .. args[2], unpack(args, 3))
