import { getProjectedSize, type Projection } from "../checkpoint/project-history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { findNewestStepIndex, findOpenRequest } from "../history/steps.ts";
import { getMediaParts, getParts } from "../messages/message.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import type { ProviderConstraints } from "../providers/format.ts";
import {
  buildClipMarker,
  type CheckpointDraft,
  type EditOptions,
  type MessageChange,
  withClips,
  withOverriddenRules,
} from "./checkpoint-draft.ts";
import { findStaleText } from "./find-stale-text.ts";

/** Byte estimates exclude JSON escapes and unknown fields. */
const SAFE_BYTES_FRACTION = 0.95;

function computeMediaLimits(
  { longestSide }: Projection,
  { learnedLimits }: TokenLimits,
  { maxBytes = Infinity, maxImages = Infinity, manyImages }: ProviderConstraints,
): { maxBytes: number; maxImages: number } {
  return {
    maxBytes: SAFE_BYTES_FRACTION * Math.min(maxBytes, learnedLimits.bytes ?? maxBytes),
    maxImages: manyImages && longestSide > manyImages.maxSide ? Math.min(maxImages, manyImages.count) : maxImages,
  };
}

export function exceedsMediaLimits(
  projection: Projection,
  limits: TokenLimits,
  constraints: ProviderConstraints,
): boolean {
  if (projection.mediaBytes === 0 && projection.images === 0) return false;
  const { maxBytes, maxImages } = computeMediaLimits(projection, limits, constraints);
  return projection.bytes > maxBytes || projection.images > maxImages;
}

export function hasDroppableMedia(projection: Projection, parsed: ParsedMessage): boolean {
  const { images, mediaBytes } = getProjectedSize(projection, parsed);
  const isSealed = getParts(parsed.message, "result").some(({ sealed }) => sealed);
  return getMediaParts(parsed.message).length > 0 && images + mediaBytes > 0 && !isSealed;
}

export function dropMedia(
  draft: CheckpointDraft,
  messages: readonly ParsedMessage[],
  options: EditOptions,
): CheckpointDraft {
  const changes = messages.map((parsed): MessageChange => {
    const note = buildClipMarker(draft, { parsed, description: "media left out" }, options);
    return { parsed, edits: [{ kind: "dropMedia", note }] };
  });
  return withClips(draft, { what: "media", changes }, options);
}

/** Drops the oldest media down to half of the provider's limits, so that the next request is still a cache hit. */
export function dropOldestMedia(draft: CheckpointDraft, limits: TokenLimits, options: EditOptions): CheckpointDraft {
  const { projection } = draft;
  if (!exceedsMediaLimits(projection, limits, options.constraints)) return draft;
  const { maxBytes, maxImages } = computeMediaLimits(projection, limits, options.constraints);
  const openRequest = findOpenRequest(findStaleText(projection.history, limits.policy).openTurn);
  const newestStepIndex = findNewestStepIndex(projection.history);
  const isProtected = (parsed: ParsedMessage): boolean =>
    parsed.pinned || parsed === openRequest || parsed.index >= newestStepIndex;
  const candidates = projection.includedMessages.filter((parsed) => hasDroppableMedia(projection, parsed));
  let { bytes, images } = projection;
  const selected: ParsedMessage[] = [];
  for (const parsed of candidates.sort((a, b) => Number(isProtected(a)) - Number(isProtected(b)))) {
    const fraction = isProtected(parsed) ? 1 : 0.5;
    if (bytes <= fraction * maxBytes && images <= fraction * maxImages) break;
    const size = getProjectedSize(projection, parsed);
    bytes -= size.mediaBytes;
    images -= size.images;
    selected.push(parsed);
  }
  const edited = dropMedia(draft, selected, options);
  return selected.some(isProtected) ? withOverriddenRules(edited, "newestStep") : edited;
}
