-- Returns the image of each key as it was when the dump began, or nil if the snapshot is no longer
-- that of the dump in ARGV[3]. Renews the snapshot for ARGV[4] seconds.
local snapshot = KEYS[3]
if call('HGET', snapshot, 'owner') ~= ARGV[3] then
  return false
end
call('EXPIRE', snapshot, ARGV[4])
local images = {}
for i = OWN_KEYS + 1, #KEYS do
  local packed = call('HGET', snapshot, KEYS[i]) or image(KEYS[i])
  images[i - OWN_KEYS] = packed == '' and {} or cmsgpack.unpack(packed)
end
return images
