import type { MediaPart, Message, Part, ResultPart } from "../../messages/message.ts";
import {
  asObjects,
  asString,
  createMismatchError,
  type JsonObject,
  omitFields,
  parseEachObject,
  requireString,
  stringifyField,
} from "../../util/json.ts";

/** Parses and builds one format's content blocks. Content is a block array, or a string for one text block. */
export interface BlockCodec {
  parseBlock(block: JsonObject): readonly Part[];
  buildTextBlock(text: string): JsonObject;
}

/** Clients move these fields between requests, so parsed messages exclude them. */
export const CACHE_MARKERS = ["cache_control", "prompt_cache_breakpoint", "promptCacheBreakpoint", "providerOptions"];

export function parseContent(path: string, content: unknown, codec: BlockCodec): Part[] {
  if (Array.isArray(content)) return parseEachObject(path, content, codec.parseBlock);
  if (typeof content === "string") return parseText(path, content);
  if (content == null) return [];
  throw createMismatchError(path, "a string or an array", content);
}

export function parseText(path: string, text: unknown): Part[] {
  return text === "" ? [] : [{ type: "text", text: requireString(path, text) }];
}

/** Sets the attachment name `name` on the text and media in `parts`. */
export function withAttachmentName(parts: readonly Part[], name: unknown): Part[] {
  const isNamed = typeof name === "string" && name !== "";
  return parts.map((part) => (isNamed && (part.type === "text" || part.type === "media") ? { ...part, name } : part));
}

export function withAuthorName(message: Message, name: unknown): Message {
  return message.role === "user" && typeof name === "string" && name !== ""
    ? { ...message, authorName: name }
    : message;
}

export function parseOpaqueBlock(block: JsonObject): Part[] {
  return [{ type: "opaque", json: stringifyField("*", omitFields(block, CACHE_MARKERS)) }];
}

export function parseReasoning(text: unknown, encrypted?: unknown): Part[] {
  const ciphertext = asString(encrypted);
  return [{ type: "reasoning", text: asString(text) ?? "", ...(ciphertext && { encrypted: ciphertext }) }];
}

/** Joins the `text` fields of `blocks` with newlines. */
export function joinTexts(blocks: unknown): string {
  return asObjects(blocks)
    .flatMap(({ text }) => asString(text) ?? [])
    .join("\n");
}

/** Returns the billed text of `content`, including unknown blocks. */
export function getBilledText(path: string, content: unknown, codec: BlockCodec): string {
  return parseContent(path, content, codec)
    .flatMap((part) => (part.type === "text" ? part.text : part.type === "opaque" ? part.json : []))
    .join("\n");
}

type ResultFields = Omit<ResultPart, "type" | "text" | "media">;

/** Builds a result from `content`. Unknown blocks follow as separate parts, so that a clip does not replace them. */
export function parseResult(fields: ResultFields, content: readonly Part[]): Part[] {
  let text = "";
  const media: MediaPart[] = [];
  const opaqueParts: Part[] = [];
  for (const part of content) {
    if (part.type === "text") text = text === "" ? part.text : `${text}\n${part.text}`;
    else if (part.type === "media") media.push(part);
    else if (part.type === "opaque") opaqueParts.push(part);
  }
  return [{ type: "result", ...fields, text, ...(media.length > 0 && { media }) }, ...opaqueParts];
}

/**
 * A call from a provider-side program implies that the program is still running. Parsing it as a running result keeps
 * the program, its calls and its output in one step.
 */
export function parseCaller(programId: unknown): Part[] {
  if (typeof programId !== "string") return [];
  return [{ type: "result", callId: programId, text: "", running: true, sealed: true }];
}

export function getContentBlocks(content: unknown, codec: BlockCodec): JsonObject[] {
  return typeof content === "string" && content !== "" ? [codec.buildTextBlock(content)] : asObjects(content);
}
