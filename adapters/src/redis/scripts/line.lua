local waiting = {}
for _, key in ipairs(call('ZRANGEBYSCORE', named('line'), '-inf', ARGV[1])) do
  table.insert(waiting, { key, call('HGET', named('places'), key) or '' })
end
return waiting
