import { getMessageFlags } from "../../history/message-flags.ts";
import { parseIndexedMessage } from "../../messages/parse-indexed-message.ts";
import type { Format } from "../../providers/format.ts";
import { InputError } from "../../util/errors.ts";
import { asJsonObject } from "../../util/json.ts";
import type { ParsedTranscript, TranscriptMessage } from "../transcript.ts";
import { parseToolDefinitions } from "./parse-tool-definitions.ts";

/** Parses the content of `request` that every format can represent. */
export function parseTranscript(request: unknown, format: Format): ParsedTranscript {
  const { messages, model, replyTokens, system, tools, isServerHeld } = format.getRequestFields(request);
  const parsedMessages = messages.map((native, index): TranscriptMessage => {
    const message = parseIndexedMessage(format, native, index);
    const { pinned, droppable } = getMessageFlags(native);
    return { ...message, pinned: pinned === true, droppable: droppable === true };
  });
  if (isServerHeld || parsedMessages.some(({ providerCompaction }) => providerCompaction)) {
    throw new InputError("It cannot be converted, because only its provider can read the start of its history.");
  }
  const systemMessage: TranscriptMessage = {
    role: "system",
    parts: [{ type: "text", text: format.parseSystem(system) }],
  };
  const definitions = parseToolDefinitions(tools);
  const definedNames = new Set(definitions.map(({ name }) => name));
  const omittedNames = [
    ...listOmittedFields(request, [messages, model, replyTokens, system, tools]),
    ...format.parseTools(tools).names.filter((name) => !definedNames.has(name)),
  ];
  return { messages: [systemMessage, ...parsedMessages], model, replyTokens, tools: definitions, omittedNames };
}

/** Lists the fields of `body` that contain none of `convertedValues`. Some formats nest those one level deep. */
function listOmittedFields(body: unknown, convertedValues: readonly unknown[]): string[] {
  return Object.entries(asJsonObject(body)).flatMap(([name, value]) => {
    if (value === null || convertedValues.includes(value)) return [];
    const containsConverted = Object.values(asJsonObject(value)).some((child) => convertedValues.includes(child));
    return containsConverted ? listOmittedFields(value, convertedValues) : name;
  });
}
