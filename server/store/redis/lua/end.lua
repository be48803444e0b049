-- Returns the id of the feed's last item. An empty feed is given one that names no key, since a
-- cursor notices a flush by the loss of its item.
local function last()
  return call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', '1')[1]
end
if not last() then
  call('XADD', KEYS[1], decimal(call('INCR', KEYS[2])) .. '-' .. ARGV[2], 'keys', '')
end
return last()[1]
