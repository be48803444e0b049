-- For each key, KEYS has the record, the tally and the index, and ARGV the id.
preserve()
local deleted = 0
for i = 0, #ARGV - OWN_ARGS - 1 do
  local record, tally, index = unpack(KEYS, OWN_KEYS + 3 * i + 1, OWN_KEYS + 3 * i + 3)
  deleted = deleted + call('UNLINK', record, tally)
  call('ZREM', index, ARGV[OWN_ARGS + i + 1])
end
announce(deleted > 0)
return deleted
