import { type CallPart, getParts, type Message, type Part } from "../messages/message.ts";
import { advancePairingState, type PairingState } from "../messages/pairing-state.ts";
import { parseIndexedMessage } from "../messages/parse-indexed-message.ts";
import { createTokenCounter } from "../providers/catalogue/create-token-counter.ts";
import { getPriorTokenScale } from "../providers/catalogue/token-scale.ts";
import type { Format } from "../providers/format.ts";
import { measureMessage, TOKENS_PER_MESSAGE } from "../tokens/measure-message.ts";

/** `tools` is the tool definitions. `other` is the per-message overhead and unrecognized blocks. */
export type TokenUsageKind =
  "system" | "tools" | "user" | "assistant" | "reasoning" | "calls" | "results" | "media" | "other";

/** The token usage of one part of a request. */
export interface TokenUsageItem {
  readonly kind: TokenUsageKind;
  /** The index of its message. Undefined for a top-level system prompt and for the tool definitions. */
  readonly index?: number;
  readonly tool?: string;
  readonly tokens: number;
  /** Identifies the item: its text or, for a call and its result, the call's path, command or pattern. */
  readonly label: string;
}

export interface MeasuredItem extends TokenUsageItem {
  /** When set, `label` is the raw arguments. Extracting the call's target is slow, so the caller does it on demand. */
  readonly call?: CallPart;
}

/** Estimates the tokens of every part of `request`, scaled to `model`. The counts are not rounded. */
export function measureTokenUsage(
  request: unknown,
  { format, model }: { readonly format: Format; readonly model?: string },
): MeasuredItem[] {
  const { messages, system, tools } = format.getRequestFields(request);
  const scale = getPriorTokenScale(model);
  const tokenCounter = createTokenCounter({ model });
  const estimatePartTokens = (part: Part): number =>
    scale * (measureMessage({ role: "user", parts: [part] }, tokenCounter).tokens - TOKENS_PER_MESSAGE);
  const systemPrompt = format.parseSystem(system);
  const definitions = format.parseTools(tools);
  const items: MeasuredItem[] = [
    { kind: "system", tokens: estimatePartTokens({ type: "text", text: systemPrompt }), label: systemPrompt },
    {
      kind: "tools",
      tokens: estimatePartTokens({ type: "text", text: definitions.text }),
      label: definitions.names.join(", "),
    },
  ];

  let previous: { message: Message; pairing: PairingState } | undefined;
  for (const [index, native] of messages.entries()) {
    const message = parseIndexedMessage(format, native, index);
    const pairing = advancePairingState(message, previous, format.splitsResponses);
    const callsByResult = new Map<Part, CallPart | undefined>(
      getParts(message, "result").map((part, resultIndex) => [part, pairing.answeredCalls[resultIndex]]),
    );
    items.push({ kind: "other", index, tokens: scale * TOKENS_PER_MESSAGE, label: "" });
    for (const part of message.parts) {
      const call = callsByResult.get(part);
      const subparts = part.type === "result" ? [{ ...part, media: [] }, ...(part.media ?? [])] : [part];
      for (const subpart of subparts)
        items.push({ index, ...describePart(subpart, message, call), tokens: estimatePartTokens(subpart) });
    }
    previous = { message, pairing };
  }
  return items;
}

function describePart(part: Part, { role }: Message, call: CallPart | undefined): Omit<MeasuredItem, "tokens"> {
  switch (part.type) {
    case "text":
      return { kind: role === "tool" ? "user" : role, label: part.text };
    case "reasoning":
      return { kind: "reasoning", label: part.text };
    case "call":
      return { kind: "calls", tool: part.name, label: part.arguments, call: part };
    case "result":
      return { kind: "results", tool: call?.name ?? "(no call)", label: call?.arguments ?? part.text, call };
    case "media":
      return { kind: "media", tool: call?.name, label: part.reference ?? part.mimeType ?? part.kind };
    case "opaque":
      return { kind: "other", label: part.json };
  }
}
