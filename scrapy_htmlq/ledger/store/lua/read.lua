-- One reading command, behind the check that the crawl is still whole in Redis.
-- Without a key, it reads the crawl's own hash.
return call(args[1], args[2] == cjson.null and crawl or prefix .. args[2], unpack(args, 3))
