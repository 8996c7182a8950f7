-- Ends a migration, and drops what only formats 1 and 2 had. Takes the keys of the parked jobs.

if call("HDEL", crawl, "migrating") == 0 then
  return
end

local function drop(start, names)
  for _, name in ipairs(names) do
    call("UNLINK", prefix .. start .. name)
  end
end

drop("", args)
drop("queue:", call("SMEMBERS", prefix .. "queues"))
drop("priorities:", call("ZRANGE", prefix .. "hosts", 0, -1))
drop("held:", call("ZRANGE", prefix .. "workers", 0, -1))
drop("", { "seen", "due", "ledger", "counts", "kept", "queues", "hosts", "deaths", "suspects" })
drop("", { "sites", "site-list", "findings", "findings-1", "finding-digests", "notes" })
drop("", { "news-authors" }) -- the old sites are news to every worker
call("HDEL", crawl, "upgrading", "examiner", "began", "pages", "seen", "unfinished", "turn", "stamp")
