-- One reading command, behind the check that the crawl is still whole in Redis.
return call(args[1], prefix .. args[2], unpack(args, 3))
