-- Ends the lease on a ticket that cannot be read. Unlike a release, it waits until `due` whatever the inbox holds.
local key, token, due, expired = unpack(ARGV)
local ticket = named('ticket', key)

if not holds_lease(key, token) then
  return 0
end
call('HSET', ticket, 'due', due)
if expired then
  call('HSET', ticket, 'leased_until', expired)
else
  call('HDEL', ticket, 'leased_until')
end
reschedule(key)
return 1
