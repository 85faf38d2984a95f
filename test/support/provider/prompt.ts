import { createHash } from "node:crypto";

// A prompt is a list of blocks in the order the model reads them: `{ role, content, marked? }`.

export const hashTexts = (...texts) => createHash("sha1").update(texts.join("\0")).digest("hex");

/** Ignores key order, nulls and cache markers, as providers do. */
export function serializeCanonical(value) {
  if (Array.isArray(value)) return `[${value.map(serializeCanonical)}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => key !== "cache_control" && value[key] != null);
  return `{${keys.sort().map((key) => `${key}:${serializeCanonical(value[key])}`)}}`;
}

const UNBILLED_KEY_PATTERN =
  /^(type|role|id|status|cache_control|signature|thoughtSignature|(call_|tool_call_|tool_use_)id|toolUseId)$/;
const IMAGE_TOKENS = 1000;
const BLOCK_TOKENS = 3;

export const isImage = (value) =>
  ["image", "image_url", "input_image"].includes(value?.type) || !!value?.inlineData || !!value?.image?.source;

function countBilledTokens(value, countTokens) {
  if (typeof value === "string") return countTokens(value);
  if (typeof value !== "object" || value === null) return 0;
  if (isImage(value)) return IMAGE_TOKENS;
  return Object.entries(value).reduce(
    (sum, [key, child]) => sum + (UNBILLED_KEY_PATTERN.test(key) ? 0 : countBilledTokens(child, countTokens)),
    0,
  );
}

/** For each block, the hash and the token count of the prompt prefix that ends with it. */
export function computePrefixes(blocks, { salt, countTokens }) {
  let prefixHash = salt;
  let tokens = 0;
  return blocks.map(({ role, content, hasCacheMarker }) => {
    prefixHash = hashTexts(prefixHash, role, serializeCanonical(content));
    tokens += role === "settings" ? 0 : BLOCK_TOKENS + countBilledTokens(content, countTokens);
    return { prefixHash, tokens, hasCacheMarker };
  });
}

const MIN_CACHED_TOKENS = 1024;
const LOOK_BACK_BLOCKS = 20;

/** Reads and updates an exact-prefix cache. With `needsMarkers`, it writes only at markers and reads 20 blocks back. */
export function accessPromptCache(cache, prefixes, { requiresCacheMarkers }) {
  const isNearMarker = (index) =>
    prefixes.slice(index, index + LOOK_BACK_BLOCKS + 1).some(({ hasCacheMarker }) => hasCacheMarker);
  const hit = prefixes.findLast(
    ({ prefixHash }, index) => cache.has(prefixHash) && (!requiresCacheMarkers || isNearMarker(index)),
  );
  const written = prefixes.filter(
    ({ tokens, hasCacheMarker }) => tokens >= MIN_CACHED_TOKENS && (hasCacheMarker || !requiresCacheMarkers),
  );
  for (const { prefixHash } of written) cache.add(prefixHash);
  const cached = hit?.tokens ?? 0;
  return { cached, written: requiresCacheMarkers ? (written.at(-1)?.tokens ?? 0) - cached : 0 };
}
