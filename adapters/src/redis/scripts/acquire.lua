local key, now, leased_until = unpack(ARGV)
local ticket = named('ticket', key)

local free_at = call('ZSCORE', named('schedule'), key)
if not free_at or tonumber(free_at) > tonumber(now) then
  return nil
end
local taken_over = call('HEXISTS', ticket, 'leased_until')
local token = call('HINCRBY', ticket, 'token', 1)
call('HSET', ticket, 'leased_until', leased_until, 'last_save', 0)
reschedule(key)
return { token, taken_over, call('HGET', ticket, 'version'), call('HGET', ticket, 'json') }
