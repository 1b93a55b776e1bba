-- The start of every script. The store's keys, all under `caf:store:`:
--
--   ticket:<KEY>       hash        due, token, leased_until, last_save, appended, version, json
--   inbox:<KEY>        hash        source id -> "<place> <entry>"
--   checkpoints:<KEY>  hash        head -> bundle
--   schedule           sorted set  <KEY> by when it is due and free of its lease
--   line               sorted set  <KEY> by the time from which it waits for a slot
--   places             hash        <KEY> -> its place in that line
--   consumed           sorted set  "<KEY> <source id>" by when it was consumed
--   checkpointed       sorted set  <KEY> by its last save, if it has checkpoints
--   hold[:<runner>]    hash        until, json: the pause of the default runner, or of that one
--   spend, notes       hashes
--   identity           string
--   events, chunks     streams, each with a hash `<name>:cap` of its `bytes` and the last id `trimmed`
local call = redis.call

local function named(...)
  return 'caf:store:' .. table.concat({ ... }, ':')
end

local function holds_lease(key, token)
  local lease = call('HMGET', named('ticket', key), 'token', 'leased_until')
  return lease[1] == token and lease[2]
end

local function reschedule(key)
  local due, leased_until = unpack(call('HMGET', named('ticket', key), 'due', 'leased_until'))
  if due then
    call('ZADD', named('schedule'), math.max(due, leased_until or due), key)
  else
    call('ZREM', named('schedule'), key)
  end
end

-- Capped by bytes, as entries differ in size a thousandfold.
local function publish(stream, entry)
  local most_bytes, cap = 64 * 1024 * 1024, named(stream, 'cap')
  call('XADD', named(stream), '*', 'entry', entry)
  local bytes = call('HINCRBY', cap, 'bytes', #entry)
  while bytes > most_bytes do
    local oldest = call('XRANGE', named(stream), '-', '+', 'COUNT', 1)[1]
    bytes = oldest and bytes - #oldest[2][2] or 0
    call('HSET', cap, 'bytes', bytes)
    if oldest then
      call('XDEL', named(stream), oldest[1])
      call('HSET', cap, 'trimmed', oldest[1])
    end
  end
end

