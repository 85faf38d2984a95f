// Each script runs atomically, and accesses only the keys in KEYS. If the stored data refers to a key that is not in
// KEYS, the script changes nothing and returns an array, from which the caller builds KEYS for the next attempt.

/**
 * KEYS: format, owners, bytes, updated, only-copy, scopes, possible-only-copy; each record's value; each listed owner's sizes.
 * ARGV: format version, time, "1" for `onlyCopy`, "1" for `ifExists`, the scope or "", `mayBeOnlyCopy` as "true",
 * "false" or "", record count; each record's key and value; the listed owners, of which the first is the conversation
 * being written.
 * Returns the stored version, nil if a required conversation does not exist, or the owners that must also be listed.
 */
export const PUT_SCRIPT = `
local format, owners, bytes, updated, onlyCopy, scopes, possibleOnlyCopy = unpack(KEYS, 1, 7)
local recordCount = tonumber(ARGV[7])
local id, version = ARGV[8 + 2 * recordCount], redis.call("GET", format)
if version and version ~= ARGV[1] then return version end
if (recordCount == 0 or ARGV[4] == "1") and not redis.call("ZSCORE", updated, id) then return false end
local sizes, unlistedOwners = {}, {}
for i = 8 + 2 * recordCount, #ARGV do sizes[ARGV[i]] = KEYS[i - recordCount] end
for i = 1, recordCount do
  local owner = redis.call("HGET", owners, ARGV[6 + 2 * i])
  if owner and not sizes[owner] then unlistedOwners[#unlistedOwners + 1] = owner end
end
if #unlistedOwners > 0 then return unlistedOwners end
redis.call("SET", format, ARGV[1])
for i = 1, recordCount do
  local key, value = ARGV[6 + 2 * i], ARGV[7 + 2 * i]
  local owner = redis.call("HGET", owners, key)
  local size = owner and redis.call("HGET", sizes[owner], key)
  if size then
    redis.call("HINCRBY", bytes, owner, "-" .. size)
    redis.call("HDEL", sizes[owner], key)
  end
  redis.call("SET", KEYS[7 + i], value)
  redis.call("HSET", owners, key, id)
  redis.call("HSET", sizes[id], key, #value)
  redis.call("HINCRBY", bytes, id, #value)
end
redis.call("ZADD", updated, ARGV[2], id)
if ARGV[3] == "1" then redis.call("SADD", onlyCopy, id) end
if ARGV[5] ~= "" then redis.call("HSET", scopes, id, ARGV[5]) end
if ARGV[6] ~= "" then redis.call(ARGV[6] == "true" and "SADD" or "SREM", possibleOnlyCopy, id) end
return ARGV[1]`;

/**
 * KEYS: owners, bytes, updated, only-copy, scopes, possible-only-copy, the conversation's sizes; each listed record's
 * value.
 * ARGV: conversation id; each listed record's key.
 * Returns 1 or 0 for whether the conversation existed, or the keys of its records if one of them is not listed.
 */
export const DELETE_SCRIPT = `
local owners, bytes, updated, onlyCopy, scopes, possibleOnlyCopy, sizes = unpack(KEYS, 1, 7)
local id, keys, values = ARGV[1], redis.call("HKEYS", sizes), {}
for i = 2, #ARGV do values[ARGV[i]] = KEYS[6 + i] end
for _, key in ipairs(keys) do
  if not values[key] then return keys end
end
for _, key in ipairs(keys) do
  redis.call("UNLINK", values[key])
  redis.call("HDEL", owners, key)
end
redis.call("DEL", sizes)
redis.call("HDEL", bytes, id)
redis.call("HDEL", scopes, id)
redis.call("SREM", onlyCopy, id)
redis.call("SREM", possibleOnlyCopy, id)
return redis.call("ZREM", updated, id)`;

/**
 * KEYS: bytes, updated, only-copy, scopes, possible-only-copy. ARGV: a scan cursor, the scope or "". Returns the next
 * cursor, and one page of rows: id, bytes, time, 1 for `onlyCopy`, 1 for `mayBeOnlyCopy`, the scope or nil. A scan can
 * return a conversation twice.
 */
export const LIST_SCRIPT = `
local bytes, updated, onlyCopy, scopes, possibleOnlyCopy = unpack(KEYS)
local cursor, times = unpack(redis.call("ZSCAN", updated, ARGV[1], "COUNT", 1000))
local rows = {}
for i = 1, #times, 2 do
  local id = times[i]
  local scope = redis.call("HGET", scopes, id)
  if ARGV[2] == "" or not scope or scope == ARGV[2] then
    local isOnlyCopy, mayBeOnlyCopy = redis.call("SISMEMBER", onlyCopy, id), redis.call("SISMEMBER", possibleOnlyCopy, id)
    rows[#rows + 1] = { id, redis.call("HGET", bytes, id) or 0, times[i + 1], isOnlyCopy, mayBeOnlyCopy, scope }
  end
end
return { cursor, rows }`;
