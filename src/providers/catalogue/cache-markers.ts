import { asArray, asJsonObject, asString, isJsonObject, type JsonObject } from "../../util/json.ts";
import { findModelFamily } from "../shared/model-family.ts";

/** Clients put their moving cache marker on one of the last few messages. */
export const MARKER_SEARCH_MESSAGE_COUNT = 4;

/** `owner` is a request, a message or a content block. */
function findMarker(owner: unknown): JsonObject | undefined {
  if (!isJsonObject(owner)) return undefined;
  const { anthropic, bedrock, openrouter, openaiCompatible } = asJsonObject(owner.providerOptions);
  const providerOptions = asJsonObject(anthropic ?? openrouter ?? openaiCompatible);
  const marker =
    owner.cache_control ??
    owner.cachePoint ??
    owner.prompt_cache_breakpoint ??
    owner.prompt_cache_options ??
    providerOptions.cacheControl ??
    providerOptions.cache_control ??
    asJsonObject(bedrock).cachePoint ??
    asJsonObject(owner.modelSettings).cache_control;
  const retention = owner.prompt_cache_retention;
  if (retention) return { ttl: retention, ...asJsonObject(marker) };
  return isJsonObject(marker) ? marker : undefined;
}

/** The markers of the newest of `messages`, newest first, and then that of `request`. */
function listMarkers(request: unknown, messages: readonly unknown[]): JsonObject[] {
  const owners = messages
    .slice(-MARKER_SEARCH_MESSAGE_COUNT)
    .reverse()
    .flatMap((message) => [message, ...asArray(asJsonObject(message).content)]);
  return [...owners, request].map(findMarker).filter((marker) => marker !== undefined);
}

/** The cache lifetime, such as `1h`, that the newest of `messages` or else `request` specifies. */
export function findRequestedTtl(request: unknown, messages: readonly unknown[]): string | undefined {
  return listMarkers(request, messages)
    .map(({ ttl }) => asString(ttl))
    .find(Boolean);
}

/** Whether `model` caches only marked content, and no marker covers `messages`. */
export function lacksCacheMarker(model: string | undefined, request: unknown, messages: readonly unknown[]): boolean {
  return findModelFamily(model) === "claude" && listMarkers(request, messages).length === 0;
}
