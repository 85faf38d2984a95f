import type { Part } from "../../messages/message.ts";
import { hasPart } from "../../messages/message.ts";
import { asArray, type JsonObject, mapObjects, pickFields } from "../../util/json.ts";
import type { Edit } from "../format.ts";
import { type BlockCodec, CACHE_MARKERS, getContentBlocks } from "./content.ts";

/** The edits that apply to the content of a result. */
export type ContentEdit = Extract<Edit, { kind: "replaceResult" | "dropMedia" }>;

/** Edits the content of one result, or drops the media from a message's own content. */
export function editContent(content: unknown, edit: ContentEdit, codec: BlockCodec): unknown {
  if (edit.kind === "dropMedia") return replaceBlocks(content, { type: "media", text: edit.note, dialect: codec });
  if (!Array.isArray(content)) return edit.text;
  const replaced = replaceBlocks(content, { type: "text", text: edit.text, dialect: codec });
  return replaced === content ? [codec.buildTextBlock(edit.text), ...content] : replaced;
}

interface Replacement {
  readonly type: Part["type"];
  readonly text: string;
  readonly dialect: BlockCodec;
}

/** Replaces all blocks of `type` with one text block, which inherits their cache markers and unknown fields. */
function replaceBlocks(content: unknown, { type, text, dialect: codec }: Replacement): unknown {
  const blocks: JsonObject[] = [];
  const inherited = {};
  let replacementIndex: number | undefined;
  for (const block of asArray(content) as readonly JsonObject[]) {
    if (hasPart(codec.parseBlock(block), type) || (type === "text" && block.text === "")) {
      replacementIndex ??= blocks.length;
      Object.assign(inherited, "text" in block ? block : pickFields(block, CACHE_MARKERS));
    } else blocks.push(block);
  }
  if (replacementIndex === undefined) return content;
  return blocks.toSpliced(replacementIndex, 0, { ...inherited, ...codec.buildTextBlock(text) });
}

export function joinContent(first: unknown, second: unknown, codec: BlockCodec): unknown {
  if (typeof first === "string" && typeof second === "string") return `${first}\n\n${second}`;
  return [...getContentBlocks(first, codec), ...getContentBlocks(second, codec)];
}

export function removeReasoning(content: unknown, codec: BlockCodec): unknown {
  return mapObjects(content, (block) => (hasPart(codec.parseBlock(block), "reasoning") ? undefined : block));
}

/** Returns `to` with the reasoning blocks of `from` prepended, unless it already has reasoning. */
export function prependReasoning(from: unknown, to: unknown, codec: BlockCodec): unknown {
  const isReasoning = (block: JsonObject): boolean => hasPart(codec.parseBlock(block), "reasoning");
  // Thinking before Claude's `fallback` block belongs to the model that refused, and is invalid for the next model.
  const isFallback = ({ type }: JsonObject): boolean => type === "fallback";
  const sourceBlocks = getContentBlocks(from, codec);
  const reasoning = sourceBlocks.slice(sourceBlocks.findLastIndex(isFallback) + 1).filter(isReasoning);
  const blocks = getContentBlocks(to, codec);
  return reasoning.length === 0 || blocks.some(isReasoning) || blocks.some(isFallback) ? to : [...reasoning, ...blocks];
}

/** Whether `parts` are only blank text and reasoning. Every provider rejects such a message. */
export function isEffectivelyEmpty(parts: readonly Part[]): boolean {
  return parts.every((part) => part.type === "reasoning" || (part.type === "text" && part.text.trim() === ""));
}
