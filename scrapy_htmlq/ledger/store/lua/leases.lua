-- Shared by the scripts that take jobs, keep them and give them back.

-- After an outage no worker could renew its lease, so all get a new one.
local function renew(was_outage)
  local workers = prefix .. "workers"
  if was_outage or (tonumber(call("ZSCORE", workers, worker)) or now()) < now() then
    for _, other in ipairs(call("ZRANGE", workers, 0, -1)) do
      call("ZADD", workers, "GT", now() + lease, other)
    end
  end
  call("ZADD", workers, now() + lease, worker)
end

local function give_back(holder, has_died)
  local held = prefix .. "held:" .. holder
  for _, job in ipairs(call("SMEMBERS", held)) do
    local stream, entry, queue = locate(job)
    if #call("XRANGE", stream, entry, entry) == 1 then
      if has_died then
        call("HINCRBY", prefix .. "deaths", job, 1)
      end
      if call("HEXISTS", prefix .. "deaths", job) == 1 then
        call("RPUSH", prefix .. "suspects", job)
      else
        call("XCLAIM", stream, GROUP, NOBODY, 0, entry, "JUSTID")
        offer(queue)
      end
    end
  end
  call("DEL", held)
end

local function remove(holder, has_died)
  give_back(holder, has_died)
  call("ZREM", prefix .. "workers", holder)
  call("SREM", prefix .. "starting", holder)
  if call("HGET", crawl, "examiner") == holder then
    call("HDEL", crawl, "examiner")
  end
end

