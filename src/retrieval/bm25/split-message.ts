import { type AttributedText, attributeText, getRangeText } from "../../history/attribute-text.ts";
import type { Message } from "../../messages/message.ts";
import { tryParseJson } from "../../util/json.ts";

/** A passage ends at the first line or sentence boundary after this length, and never exceeds the maximum. */
const TARGET_PASSAGE_LENGTH = 240;
const MAX_PASSAGE_LENGTH = 640;

export type PassageSource = "user" | "agent" | "assistant" | "tool call" | "tool result";

const SOURCE_BY_AUTHOR: Partial<Record<AttributedText["author"], PassageSource>> = {
  human: "user",
  agent: "agent",
  assistant: "assistant",
  tool: "tool result",
};

interface SourceText {
  readonly source: PassageSource;
  readonly text: string;
}

/** A call's arguments without JSON escapes, so that an excerpt shows code as it was written. */
function formatArguments(json: string): string {
  const value = tryParseJson(json);
  if (typeof value !== "object" || value === null) return json;
  const formatValue = (field: unknown): string => (typeof field === "string" ? field : JSON.stringify(field));
  // Parsing rounds long numbers, so such arguments are quoted as they are.
  return /\d{16}|\.\d*0\s*[,}\]]/.test(json)
    ? json
    : Object.entries(value)
        .map(([name, field]) => `${name}: ${formatValue(field)}`)
        .join("\n");
}

/** The texts of `message` that retrieval may quote. Reasoning and harness text are excluded. */
export function getSourceTexts(message: Message): SourceText[] {
  if (message.role === "system") return [];
  const rangesByPart = Map.groupBy(attributeText(message), ({ partIndex }) => partIndex);
  return message.parts.flatMap((part, partIndex): SourceText | SourceText[] => {
    if (part.type === "call") return { source: "tool call", text: `${part.name} ${formatArguments(part.arguments)}` };
    return (rangesByPart.get(partIndex) ?? []).flatMap((range) => {
      // Text inside a result could imitate any author.
      const source = range.isRelayed ? "tool result" : SOURCE_BY_AUTHOR[range.author];
      return source ? { source, text: getRangeText(message, range) } : [];
    });
  });
}

function findPassageEnd(text: string, startOffset: number): number {
  const window = text.slice(startOffset, startOffset + MAX_PASSAGE_LENGTH + 1);
  const lineEnd = window.indexOf("\n", TARGET_PASSAGE_LENGTH);
  const isLast = window.length <= MAX_PASSAGE_LENGTH;
  if (lineEnd >= 0) return startOffset + lineEnd + 1;
  if (isLast) return text.length;
  const boundary =
    /^[\s\S]*\n(?=[^\n]*$)/.exec(window.slice(0, TARGET_PASSAGE_LENGTH)) ??
    /^[\s\S]{80,400}(?:[.!?]\s|[。！？])/.exec(window) ??
    /^[\s\S]{80,600}\s/.exec(window);
  // A cut never separates a surrogate pair.
  return (
    startOffset + (boundary?.[0].length ?? MAX_PASSAGE_LENGTH - (/[\ud800-\udbff]/.test(window.at(-2) ?? "") ? 1 : 0))
  );
}

/** Splits `text` into passages whose concatenation is `text`. */
export function* splitPassages(text: string): Generator<string> {
  for (let offset = 0; offset < text.length;) {
    const endOffset = findPassageEnd(text, offset);
    yield text.slice(offset, endOffset);
    offset = endOffset;
  }
}
