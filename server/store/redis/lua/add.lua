-- Applies a posting (see posting.go), whose three parts are the script's arguments, and returns a
-- byte for each entry. The counters come summed as if every entry were counted, so the work for
-- an entry is a test of its bit, and only one that is refused has its increments read.
local sets, entries, counters = ARGV[3], ARGV[4], ARGV[5]
local read, band, bor = struct.unpack, bit.band, bit.bor
local COUNTED, DUPLICATE, CAPPED = '\0', '\1', '\2'
preserve()

-- Read the marks, in words of 32, with one command a set.
local stored, words, groups = {}, {}, {}
local at = 1
while at <= #sets do
  local key, expires, size
  key, expires, size, at = read('<I4dI4', sets, at)
  local group, get = {key = KEYS[key], expires = expires}, {'BITFIELD', KEYS[key]}
  for i = 1, size do
    get[3 * i], get[3 * i + 1] = 'GET', 'i32'
    group[i], get[3 * i + 2], at = read('<I4Bc0', sets, at)
  end
  for i, word in ipairs(call(unpack(get))) do
    stored[group[i]], words[group[i]] = word, word
  end
  group.get, groups[#groups + 1] = get, group
end

-- A counter's record is known by its position in counters.
local COUNTER = '<I4I4c0dd'
local refused, counts = {}, {}

-- count returns what a counter held before this script, less what has been refused of its sum.
local function count(counter)
  if not counts[counter] then
    local key, name = read(COUNTER, counters, counter)
    counts[counter] = tonumber(call('HGET', KEYS[key], name) or 0)
  end
  return counts[counter] - (refused[counter] or 0)
end

local outcomes, n, outcome, changed = {}, 0, COUNTED, false
local TERM, TERM_SIZE = '<I4d', 12
at = 1
while at <= #entries do
  local word, mask, follows, limits, increments
  word, mask, follows, limits, increments, at = read('<I4i4BI4I4', entries, at)
  if follows == 0 or outcome ~= CAPPED then
    outcome = band(words[word], mask) == 0 and COUNTED or DUPLICATE
  end
  for _ = 1, limits do
    local counter, room
    counter, room, at = read(TERM, entries, at)
    if outcome == COUNTED and count(counter) > room then
      outcome = CAPPED
    end
  end
  if outcome == COUNTED then
    words[word], changed = bor(words[word], mask), true
    at = at + increments * TERM_SIZE
  else
    for _ = 1, increments do
      local counter, by
      counter, by, at = read(TERM, entries, at)
      refused[counter] = (refused[counter] or 0) + by
    end
  end
  n = n + 1
  outcomes[n] = outcome
end

-- Nothing was written until here, and nothing below can fail.
for _, group in ipairs(groups) do
  local set, size = {'BITFIELD', group.key}, 2
  for i, word in ipairs(group) do
    if words[word] ~= stored[word] then
      set[size + 1], set[size + 2], set[size + 3] = 'SET', 'i32', group.get[3 * i + 2]
      set[size + 4], size = decimal(words[word]), size + 4
    end
  end
  if size > 2 then
    local expires = call('PEXPIRETIME', group.key) -- -1 is never, and -2 a new set
    call(unpack(set))
    if expires ~= -1 and (group.expires == 0 or group.expires > expires) then
      expire(group.key, decimal(group.expires))
    end
  end
end

at = 1
while at <= #counters do
  local less, key, name, expires, by = refused[at]
  key, name, expires, by, at = read(COUNTER, counters, at)
  if less then
    by = by - less
  end
  -- A new tally has only new counters, so only then can it lack its expiry.
  if by > 0 and call('HINCRBY', KEYS[key], name, by == 1 and '1' or decimal(by)) == by and expires > 0 then
    call('PEXPIREAT', KEYS[key], decimal(expires))
  end
end
announce(changed)
return table.concat(outcomes)
