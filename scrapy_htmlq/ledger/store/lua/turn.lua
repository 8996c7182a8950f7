-- How long a host is on hold and, if it is not, how long a slot still pauses; in milliseconds.
-- With both at 0, the caller may send a request, and the slot's next pause has begun.
local hold = hold_end(args.host)
if hold > 0 and hold > now() then
  return { math.ceil((hold - now()) / 1000), 0 }
end
local pause = prefix .. "pause:" .. args.slot
if args.delay == 0 or call("SET", pause, "", "NX", "PX", args.delay) then
  return { 0, 0 }
end
return { 0, math.max(1, call("PTTL", pause)) }
