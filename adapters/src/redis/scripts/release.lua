local key, token, now, due, joins_at, place = unpack(ARGV)
local ticket = named('ticket', key)

if not holds_lease(key, token) then
  return 0
end
if call('EXISTS', named('inbox', key)) == 1 then
  due = now
end
call('HDEL', ticket, 'leased_until', 'due')
if due ~= '' then
  call('HSET', ticket, 'due', due)
end
if joins_at then
  call('ZADD', named('line'), joins_at, key)
  call('HSET', named('places'), key, place)
end
reschedule(key)
return 1
