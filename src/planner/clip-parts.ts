import { applyMessageEdit } from "../checkpoint/apply-message-edit.ts";
import { findMessageEdit } from "../checkpoint/project-history.ts";
import type { PartEdit } from "../checkpoint/replace-part.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import type { CallPart, TextPart } from "../messages/message.ts";
import { isJsonObject, tryParseJson } from "../util/json.ts";
import {
  buildClipMarker,
  type CheckpointDraft,
  type EditOptions,
  type MessageChange,
  withClips,
} from "./checkpoint-draft.ts";
import { computeUniformCap } from "./clip-step.ts";

/** Paths, names and enumerations are shorter, so they stay whole. */
const MIN_STRING_LENGTH = 120;
/** An array or an object keeps one item for each this many characters that a string keeps. */
const CHARACTERS_PER_ITEM = 15;

interface PartClip {
  readonly messages: readonly ParsedMessage[];
  /** The estimated tokens to remove. */
  readonly excessTokens: number;
  readonly isClippable: (part: CallPart | TextPart, parsed: ParsedMessage) => boolean;
}

function truncateText(text: string, maxLength: number, marker: string): string {
  if (text.length <= maxLength + marker.length) return text;
  const headLength = Math.ceil(0.7 * maxLength);
  return `${text.slice(0, headLength)}\n${marker}\n${text.slice(headLength - maxLength)}`.toWellFormed();
}

/** Listing the keys of a large object sorts them, and the same parsed arguments are truncated to several lengths. */
const keysByObject = new WeakMap<object, string[]>();

/** Keeps the shape of `value`, because providers validate the arguments of their own tools. */
function truncateJson(value: unknown, maxLength: number, marker: string): unknown {
  if (typeof value === "string") return truncateText(value, maxLength, marker);
  const maxItemCount = Math.floor(maxLength / CHARACTERS_PER_ITEM);
  if (Array.isArray(value)) {
    const items = value.slice(0, maxItemCount).map((item) => truncateJson(item, maxLength, marker));
    return value.length > maxItemCount ? [...items, marker] : items;
  }
  if (!isJsonObject(value)) return value;
  const keys = keysByObject.getOrInsertComputed(value, Object.keys);
  const retained = keys.slice(0, 2 * maxItemCount).map((key) => [key, truncateJson(value[key], maxLength, marker)]);
  return Object.fromEntries(retained.length < keys.length ? [...retained, ["omitted", marker]] : retained);
}

/** Clips the largest texts and call arguments of `messages`. Their originals are stored, like those of results. */
export function clipParts(draft: CheckpointDraft, clip: PartClip, options: EditOptions): CheckpointDraft {
  const { projection } = draft;
  const { format, tokenCounter } = options;
  const candidates = clip.messages.flatMap((parsed) => {
    const messageEdit = findMessageEdit(projection, parsed) ?? { edits: [] };
    const native =
      !parsed.pinned && applyMessageEdit(projection.history, parsed.index, { edits: messageEdit.edits }, format);
    return (native ? format.parseMessage(native).parts : []).flatMap((part, partIndex) => {
      if ((part.type !== "call" && part.type !== "text") || !clip.isClippable(part, parsed)) return [];
      const text = part.type === "call" ? part.arguments : part.text;
      return { parsed, partIndex, text, isCall: part.type === "call", tokenCount: tokenCounter.countTokens(text) };
    });
  });
  const sizes = candidates.map(({ tokenCount }) => tokenCount);
  const maxTokens = computeUniformCap(sizes, sizes.reduce((sum, size) => sum + size, 0) - clip.excessTokens);

  const oversized = candidates.filter(({ tokenCount }) => tokenCount > maxTokens);
  const changes = [...Map.groupBy(oversized, ({ parsed }) => parsed)].flatMap(([parsed, parts]): MessageChange[] => {
    const edits = parts.flatMap(({ partIndex, text, isCall, tokenCount }): PartEdit | [] => {
      const marker = buildClipMarker(
        draft,
        { parsed, description: isCall ? "arguments clipped" : "text clipped" },
        options,
      );
      const json = isCall ? tryParseJson(text) : undefined;
      for (let length = (text.length * maxTokens) / tokenCount; ; length *= 0.8) {
        const maxLength = Math.max(MIN_STRING_LENGTH, Math.floor(length));
        const clipped = json
          ? JSON.stringify(truncateJson(json, maxLength, marker))
          : truncateText(text, maxLength, marker);
        const clippedTokens = tokenCounter.countTokens(clipped);
        if (clippedTokens > maxTokens && maxLength > MIN_STRING_LENGTH) continue;
        return clippedTokens < tokenCount && clipped.includes(marker)
          ? { kind: "replacePart", partIndex, text: clipped }
          : [];
      }
    });
    return edits.length > 0 ? [{ parsed, edits }] : [];
  });
  return withClips(draft, { what: "result", changes }, options);
}
