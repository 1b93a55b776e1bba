local key, source_id, entry, now = unpack(ARGV)
local ticket, inbox = named('ticket', key), named('inbox', key)

if call('HEXISTS', inbox, source_id) == 1 or call('ZSCORE', named('consumed'), key .. ' ' .. source_id) then
  return 0
end
call('HSET', inbox, source_id, string.format('%016d ', call('HINCRBY', ticket, 'appended', 1)) .. entry)
call('HSET', ticket, 'due', math.min(now, call('HGET', ticket, 'due') or now))
reschedule(key)
return 1
