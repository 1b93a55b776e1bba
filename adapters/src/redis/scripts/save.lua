-- The due time is left alone: it has passed already, and only a release moves it.
local key, token, details, json, events, head, bundle = unpack(ARGV)
local ticket, checkpoints, save = named('ticket', key), named('checkpoints', key), cjson.decode(details)

if not holds_lease(key, token) then
  return 0
end
if save.number <= tonumber(call('HGET', ticket, 'last_save')) then
  return 1
end
call('HSET', ticket, 'last_save', save.number, 'version', save.version, 'json', json)

for _, source_id in ipairs(save.consumed) do
  if call('HDEL', named('inbox', key), source_id) == 1 then
    call('ZADD', named('consumed'), save.at, key .. ' ' .. source_id)
  end
end

if save.spent > 0 or save.refunded > 0 then
  local before = call('HGET', named('spend'), save.day) or 0
  call('HSET', named('spend'), save.day, math.max(math.min(before + save.spent, save.most_spend) - save.refunded, 0))
end

if save.pause ~= cjson.null then
  local held_until = call('HGET', save.pause[3], 'until')
  if not held_until or tonumber(held_until) <= save.pause[1] then
    call('HSET', save.pause[3], 'until', save.pause[1], 'json', save.pause[2])
  end
end

local keep = {}
for _, kept in ipairs(save.keep) do
  keep[kept] = true
end
for _, other in ipairs(call('HKEYS', checkpoints)) do
  if not keep[other] then
    call('HDEL', checkpoints, other)
  end
end
if head then
  call('HSET', checkpoints, head, bundle)
end
if call('EXISTS', checkpoints) == 1 then
  call('ZADD', named('checkpointed'), save.at, key)
else
  call('ZREM', named('checkpointed'), key)
end

if events ~= '' then
  publish('events', events)
end
return 1
