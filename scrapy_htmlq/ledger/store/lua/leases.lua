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

local function give_back(holder, deaths_more)
  local hands = prefix .. "hands:" .. holder
  local held = {}
  for index, job in ipairs(call("HVALS", hands)) do
    held[index] = { string.match(job, "^(%S*) (%S+) (%S+) (%S+) (%S+) (%S+) (.*)$") }
  end
  table.sort(held, function(one, other) -- by ticket, so that the oldest ends up in front
    return tonumber(one[5]) > tonumber(other[5])
  end)
  for _, job in ipairs(held) do
    local host, priority, rank, digest, ticket, deaths, record = unpack(job)
    local state, _, by = row_of(digest)
    if state == "held" and by == holder then
      call("HSET", requests, digest, table.concat({ "queued", host, priority, rank, ticket }, " "))
      local listed = { digest, ticket, deaths + deaths_more, record }
      list_job("LPUSH", host, priority, table.concat(listed, " "))
    end
  end
  call("DEL", hands)
end

local function remove(holder, has_died)
  give_back(holder, has_died and 1 or 0)
  call("DEL", prefix .. "reserved:" .. holder)
  call("ZREM", prefix .. "workers", holder)
  call("SREM", prefix .. "starting", holder)
end
