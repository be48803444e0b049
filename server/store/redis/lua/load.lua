-- For each item, KEYS has its key and its index, and ARGV its class, its expiry, the length of
-- its content and then the content: id, version and value; names and counts; or bits.
preserve()
local at = OWN_ARGS + 1
for k = OWN_KEYS + 1, #KEYS, 2 do
  local key, class, expires, length = KEYS[k], unpack(ARGV, at, at + 2)
  local first, last = at + 3, at + 2 + tonumber(length)
  call('UNLINK', key)
  if class == 'r' then
    write(key, KEYS[k + 1], ARGV[first], ARGV[first + 1], ARGV[first + 2], expires)
  elseif class == 't' then
    for i = first, last, 2 do
      call('HSET', key, ARGV[i], ARGV[i + 1])
    end
  else
    call('SET', key, ARGV[first])
  end
  expire(key, expires)
  at = last + 1
end
announce(false)
return 0
