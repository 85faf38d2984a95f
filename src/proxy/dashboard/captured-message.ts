import { hash } from "node:crypto";
import { hashMessage } from "../../messages/hash-message.ts";
import type { Message } from "../../messages/message.ts";
import type { Format } from "../../providers/format.ts";
import type { TokenCounter } from "../../tokens/measure-media.ts";
import { measureMessage } from "../../tokens/measure-message.ts";
import { buildDisplayMessage } from "../../ui/build-display-message.ts";
import type { DisplayMessage } from "../../ui/view-data.ts";
import { asJsonObject, isJsonObject } from "../../util/json.ts";
import { stringifyExactJson } from "../../util/json-body.ts";
import { redactSecrets, redactSecretsAsync } from "../../util/redact-secrets.ts";
import { createEventLoopYielder } from "../../util/yield-to-event-loop.ts";

/** A native message, or a request's other fields. */
export interface CapturedMessage {
  readonly native: unknown;
  readonly message: Message;
  /** The hash of its JSON. */
  readonly hash: string;
  /** The hash of its content, which excludes cache markers. */
  readonly contentHash: string;
  readonly isFields?: boolean;
}

const REDACTED = "[REDACTED]";
const CREDENTIAL_KEY = /authorization|api[_-]?key|access[_-]?key|secret|password|credential|token$|headers$/i;
/** A shorter key is a placeholder for a local server, and may be an ordinary word. */
const MIN_CREDENTIAL_LENGTH = 12;
const LONG_BASE64 = /^(?:data:[^,]{0,100},)?[\w+/-]{10000}/;
const MAX_TEXT_LENGTH = 2_000_000;
/** Text is redacted this far beyond its cut, because a fragment of a secret is not recognized. */
const MAX_SECRET_LENGTH = 20_000;

/** `parseMessage` throws for input that made compaction fail, and which is then displayed as JSON. */
function captureValue(native: unknown, parseMessage: () => Message): CapturedMessage {
  const json = stringifyExactJson(native);
  let message: Message;
  try {
    message = parseMessage();
  } catch {
    message = { role: "user", parts: [{ type: "opaque", json }] };
  }
  return { native, message, hash: hash("sha256", json, "base64url").slice(0, 22), contentHash: hashMessage(message) };
}

export const captureMessage = (native: unknown, format: Format): CapturedMessage =>
  captureValue(native, () => format.parseMessage(native));

/** Undefined if `format` cannot read `request`, all of which is then displayed as its fields. */
export function findMessages(request: unknown, format: Format): readonly unknown[] | undefined {
  try {
    return format.getRequestFields(request).messages;
  } catch {
    return undefined;
  }
}

/** Captures all of `request` but its messages. Its size is that of the system prompt and the tools. */
export function captureFields(request: unknown, format: Format): CapturedMessage {
  const noMessages: unknown[] = [];
  const isReadable = findMessages(request, format) !== undefined;
  const entries = Object.entries(asJsonObject(isReadable ? format.withMessages(request, noMessages) : request));
  const fields = Object.fromEntries(entries.filter(([, value]) => value !== noMessages));
  const parseFields = (): Message => {
    const { system, tools } = format.getRequestFields(request);
    const texts = [format.parseSystem(system), format.parseTools(tools).text];
    return { role: "system", parts: texts.map((text) => ({ type: "text", text })) };
  };
  return { ...captureValue(fields, parseFields), isFields: true };
}

/** Replaces recognized secrets, and the request's own `credentials`, which a tool may have printed. */
export function redactCredentials(text: string, credentials: readonly string[]): Promise<string> {
  const redacted = credentials
    .filter(({ length }) => length >= MIN_CREDENTIAL_LENGTH)
    .reduce((result, credential) => result.replaceAll(credential, REDACTED), text);
  return redactSecretsAsync(redacted, createEventLoopYielder());
}

/** A request's fields may configure an MCP server or a gateway with its credentials. */
function redactField(key: string, value: unknown): unknown {
  const isHeaderMap = isJsonObject(value) && /headers$/i.test(key) && value.type === undefined;
  if (CREDENTIAL_KEY.test(key) && (typeof value === "string" || isHeaderMap)) return REDACTED;
  return typeof value === "string" && /(?:url|base)$/i.test(key) ? redactSecrets(value) : value;
}

/** Indents the JSON of `native`, with its numbers as they were written and without the data of its media. */
function formatJson({ native, isFields }: CapturedMessage): string {
  const value: unknown = JSON.parse(
    stringifyExactJson(native),
    (key, value: unknown, context?: { source?: string }) => {
      if (typeof value === "number" && context?.source) return JSON.rawJSON(context.source);
      if (typeof value === "string" && LONG_BASE64.test(value)) return `[${value.length} characters of base64]`;
      return isFields ? redactField(key, value) : value;
    },
  );
  return JSON.stringify(value, undefined, 2);
}

/** Returns the JSON of a `DisplayMessage`, in UTF-8. */
export async function encodeDisplayMessage(
  captured: CapturedMessage,
  options: { readonly tokenCounter: TokenCounter; readonly credentials: readonly string[] },
): Promise<Uint8Array> {
  async function prepareText(text: string): Promise<string> {
    const scannedText = text.slice(0, MAX_TEXT_LENGTH + MAX_SECRET_LENGTH);
    const redacted = await redactCredentials(scannedText, options.credentials);
    const excessLength = text.length - MAX_TEXT_LENGTH;
    return excessLength > 0
      ? `${redacted.slice(0, -Math.min(excessLength, MAX_SECRET_LENGTH))}\n[${excessLength} more characters]`
      : redacted;
  }
  const { message, isFields } = captured;
  const display = buildDisplayMessage(message, measureMessage(message, options.tokenCounter).tokens);
  const json = formatJson(captured);
  // Tools are displayed only in the redacted JSON.
  const [system] = message.parts;
  const fieldParts = [
    ...(system?.type === "text" && system.text ? [{ label: "system prompt", text: system.text }] : []),
    { label: "fields", text: json },
  ];
  const encoded: DisplayMessage = {
    ...display,
    ...(isFields ? { role: "request" } : { json: await prepareText(json) }),
    parts: await Array.fromAsync(isFields ? fieldParts : display.parts, async (part) => ({
      ...part,
      text: await prepareText(part.text),
    })),
  };
  return new TextEncoder().encode(JSON.stringify(encoded));
}
