local key, token, leased_until = unpack(ARGV)

if not holds_lease(key, token) then
  return 0
end
call('HSET', named('ticket', key), 'leased_until', leased_until)
reschedule(key)
return 1
