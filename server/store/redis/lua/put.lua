-- For each write, KEYS has the record and its index, and ARGV its id, version, value and expiry.
-- Returns for each 1 if the record is now as written, or else 0.
preserve()
local written, changed = {}, false
for i = 0, (#KEYS - OWN_KEYS) / 2 - 1 do
  local key, index = unpack(KEYS, OWN_KEYS + 2 * i + 1, OWN_KEYS + 2 * i + 2)
  local id, version, value, expires = unpack(ARGV, OWN_ARGS + 4 * i + 1, OWN_ARGS + 4 * i + 4)
  local stored = call('HGET', key, 'version')
  if not stored or tonumber(version) > tonumber(stored) then
    write(key, index, id, version, value, expires)
    written[i + 1], changed = 1, true
  else
    written[i + 1] = stored == version and call('HGET', key, 'value') == value and 1 or 0
  end
end
announce(changed)
return written
