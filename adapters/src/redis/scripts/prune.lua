local before, first_day = unpack(ARGV)

call('ZREMRANGEBYSCORE', named('consumed'), '-inf', '(' .. before)
for _, day in ipairs(call('HKEYS', named('spend'))) do
  if tonumber(day) < tonumber(first_day) then
    call('HDEL', named('spend'), day)
  end
end
for _, key in ipairs(call('ZRANGEBYSCORE', named('checkpointed'), '-inf', '(' .. before)) do
  if call('HEXISTS', named('ticket', key), 'due') == 0 and not call('ZSCORE', named('line'), key) then
    call('UNLINK', named('checkpoints', key))
    call('ZREM', named('checkpointed'), key)
  end
end
