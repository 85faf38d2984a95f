import { hashTexts, serializeCanonical } from "./prompt.ts";
import { assertValid, isUnique, listDescendants } from "./validation.ts";

// Claude's validation rules, which apply in every request format.

export const isClaude = (model) => /claude/.test(model);
const bindsThinking = (model) => /(fable|mythos)-5[-.][1-9]\b|(opus|sonnet|haiku)-5[-.][5-9]\b/.test(model);
export const rejectsPrefill = (model) => /claude-[a-z]+-(5|4[-.][6-9]\b)/.test(model);
export const PREFILL_ERROR =
  "This model does not support assistant message prefill. The conversation must end with a user message.";

export function checkCallIds(ids) {
  assertValid(isUnique(ids), "tool_use ids must be unique");
  for (const id of ids) assertValid(/^[\w-]+$/.test(id), "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'");
}

export function checkCacheMarkers({ tools, system, messages, cache_control }) {
  const markers = listDescendants([tools, system, messages, { cache_control }]).flatMap(
    (node) => node?.cache_control ?? [],
  );
  assertValid(
    markers.length <= 4,
    `A maximum of 4 blocks with cache_control may be provided. Found ${markers.length}.`,
  );
  assertValid(
    markers.every(({ ttl }, index) => ttl !== "1h" || index === 0 || markers[index - 1].ttl === "1h"),
    "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block",
  );
}

/**
 * Verifies each thinking signature in `blocks`, and returns the function that signs the next one. A bound signature
 * covers all preceding blocks except thinking, and references the previous thinking block. That block may be absent
 * only if all earlier thinking blocks are absent too.
 */
export function checkThinking(blocks, model) {
  const isBound = bindsThinking(model);
  const tools = blocks
    .filter(({ role }) => role === "tool-definition")
    .map(({ content }) => serializeCanonical(content));
  let prefixHash = hashTexts(...tools.sort());
  let previousSignatureHash = "";
  for (const { role, content, thinking, path } of blocks) {
    if (role === "tool-definition" || role === "settings") continue;
    if (!thinking) {
      if (isBound) prefixHash = hashTexts(prefixHash, role, serializeCanonical(content));
      continue;
    }
    const [textHash, signedPrefixHash, signedPreviousHash] = String(thinking.signature).split(".");
    const errorMessage = `${path}: Invalid \`signature\` in \`thinking\` block`;
    assertValid(textHash === hashTexts(thinking.text), errorMessage, { kind: "signature" });
    assertValid(
      !isBound ||
        (signedPrefixHash === prefixHash && (!previousSignatureHash || signedPreviousHash === previousSignatureHash)),
      `${errorMessage}. The block is bound to a different conversation.`,
      { kind: "signature" },
    );
    previousSignatureHash = hashTexts(thinking.signature);
  }
  return (text) => [hashTexts(text), prefixHash, previousSignatureHash].join(".");
}

/** If the model does not bind thinking, the turn of an unfinished tool loop must start with a thinking block. */
export function checkTurnStartsWithThinking(blocks, { model, thinking }) {
  if (thinking?.type !== "enabled" || bindsThinking(model)) return;
  const lastResponse = blocks.findLastIndex(({ role }) => role === "assistant");
  if (!blocks.slice(lastResponse + 1).some(({ isResult }) => isResult)) return;
  const turnStart = blocks.findLastIndex(({ role, isInResultMessage }) => role === "user" && !isInResultMessage);
  const first = blocks.slice(turnStart + 1).find(({ role }) => role === "assistant");
  assertValid(
    !first || first.thinking || first.content.type === "redacted_thinking",
    `${first?.path}.type: Expected \`thinking\` or \`redacted_thinking\`, but found \`tool_use\``,
  );
}

export const formatClaudeOverflow = ({ sent, limit }) => `prompt is too long: ${sent} tokens > ${limit} maximum`;
