local key, now, leased_until = unpack(ARGV)
local ticket = named('ticket', key)

local function has_come(set)
  local time = call('ZSCORE', named(set), key)
  return time and tonumber(time) <= tonumber(now)
end

if not has_come('schedule') and not has_come('line') then
  return nil
end
call('ZREM', named('line'), key)
call('HDEL', named('places'), key)
call('HSET', ticket, 'due', math.min(now, call('HGET', ticket, 'due') or now))
local taken_over = call('HEXISTS', ticket, 'leased_until')
local token = call('HINCRBY', ticket, 'token', 1)
call('HSET', ticket, 'leased_until', leased_until, 'last_save', 0)
reschedule(key)
return { token, taken_over, call('HGET', ticket, 'version'), call('HGET', ticket, 'json') }
