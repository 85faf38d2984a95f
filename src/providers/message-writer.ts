import type { JsonObject } from "../util/json.ts";
import type { PortableCall, PortableContent, PortableMedia, PortableResult } from "./portable-message.ts";

interface BodyFields {
  readonly model?: string;
  readonly replyTokens?: number;
  readonly system?: string;
  readonly messages: readonly JsonObject[];
  /** Native tool definitions. */
  readonly tools?: readonly unknown[];
}

/** Converts portable messages to one format. The caller removes undefined fields from the body and its messages. */
export interface MessageWriter {
  /** Absent if the system prompt is a body field. Such a format also requires a user message first. */
  writeSystem?(text: string): JsonObject;
  writeUser(content: readonly PortableContent[]): JsonObject;
  writeAssistant(text: string, calls: readonly PortableCall[]): JsonObject[];
  writeResults(results: readonly PortableResult[]): JsonObject[];
  writeBody(fields: BodyFields): JsonObject;
  acceptsMedia(media: PortableMedia, role: "user" | "tool"): boolean;
  /** Every tool that was called must be defined. */
  readonly requiresTools?: boolean;
}

/** Returns a single text part as a string, and any other content as blocks. */
export function writeContent(
  content: readonly PortableContent[],
  writeBlock: (part: PortableContent) => JsonObject,
): string | JsonObject[] {
  const [first] = content;
  return content.length === 1 && first?.type === "text" ? first.text : content.map(writeBlock);
}

export function prependText(text: string, media: readonly PortableMedia[] = []): PortableContent[] {
  return text ? [{ type: "text", text }, ...media] : [...media];
}

/** Claude accepts only text in an error result, so this media must follow the results. */
export function getErrorMedia(results: readonly PortableResult[]): PortableMedia[] {
  return results.flatMap(({ isError, media }) => (isError ? media : []));
}

export const omitIfEmpty = <Item>(items: readonly Item[]): readonly Item[] | undefined =>
  items.length > 0 ? items : undefined;

export const isImage = ({ mimeType }: PortableMedia): boolean => /^image\/(png|jpeg|gif|webp)$/.test(mimeType);

export const isPdf = ({ mimeType }: PortableMedia): boolean => mimeType === "application/pdf";
