-- Every script that writes begins with this, and is called with
--   KEYS  feed, feed-end, snapshot, and then its own
--   ARGV  news (the keys to announce), nonce, and then its own
local call = redis.call
local OWN_KEYS, OWN_ARGS = 3, 2

-- The feed keeps about this many bytes, counting ITEM_COST for an item's bookkeeping.
local FEED_BYTES, ITEM_COST = 1048576, 32

-- Left to itself, Redis may write a large number with an exponent.
local function decimal(n)
  return n == 1 and '1' or string.format('%d', n)
end

-- image packs a key's expiry and content, or is '' for an absent key and an index.
local function image(key)
  local kind = call('TYPE', key).ok
  if kind == 'hash' then
    return cmsgpack.pack({call('PEXPIRETIME', key), call('HGETALL', key)})
  elseif kind == 'string' then
    return cmsgpack.pack({call('PEXPIRETIME', key), {call('GET', key)}})
  end
  return ''
end

-- preserve keeps, for a dump that is running, what the script's keys held when the dump began.
local function preserve()
  local snapshot = KEYS[3]
  if call('EXISTS', snapshot) == 1 then
    for i = OWN_KEYS + 1, #KEYS do
      if call('HEXISTS', snapshot, KEYS[i]) == 0 then
        call('HSET', snapshot, KEYS[i], image(KEYS[i]))
      end
    end
  end
end

-- announce ends a script. An item's id is where it ends in the feed, so that trimming by id bounds
-- the bytes, and a nonce, so that an item lost in a failover is not mistaken for its successor.
-- It always writes: WAIT covers only a connection's own writes, and a caller that is told
-- "duplicate" must wait for the replica to have the original.
local function announce(changed)
  local news = changed and ARGV[1] or ''
  local place = call('INCRBY', KEYS[2], decimal(news == '' and 1 or #news + ITEM_COST))
  if news ~= '' then
    local oldest = decimal(math.max(place - FEED_BYTES, 0))
    call('XADD', KEYS[1], 'MINID', '~', oldest, decimal(place) .. '-' .. ARGV[2], 'keys', news)
  end
end

-- expire gives a key an expiry in Unix milliseconds, or '0' for never.
local function expire(key, expires)
  if expires == '0' then
    call('PERSIST', key)
  else
    call('PEXPIREAT', key, expires)
  end
end

-- write stores a record, and keeps its id in the index if it is to be listed.
local function write(key, index, id, version, value, expires)
  call('HSET', key, 'version', version, 'value', value)
  expire(key, expires)
  if expires == '0' and id ~= '' then
    call('ZADD', index, '0', id)
  else
    call('ZREM', index, id)
  end
end
