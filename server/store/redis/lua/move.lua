-- For each move, KEYS has its tally and ARGV its counter and the number of its targets. Then for
-- each target, KEYS has its tally and ARGV its counter and its expiry.
preserve()
local k = OWN_KEYS + 1
local function counter(at)
  local arg = OWN_ARGS + 2 * (at - OWN_KEYS)
  return KEYS[at], ARGV[arg - 1], ARGV[arg]
end
while k <= #KEYS do
  local from, name, targets = counter(k)
  local count = call('HGET', from, name)
  if count then
    for target = k + 1, k + targets do
      local key, into, expires = counter(target)
      call('HINCRBY', key, into, count)
      expire(key, expires)
    end
    call('HDEL', from, name)
  end
  k = k + 1 + targets
end
announce(false)
return 0
