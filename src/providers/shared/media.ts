import type { MediaPart, Part } from "../../messages/message.ts";
import { asString, isJsonObject } from "../../util/json.ts";

interface MediaFields {
  /** Derived from the MIME type if undefined. */
  readonly kind?: MediaPart["kind"] | undefined;
  readonly mimeType?: unknown;
  /** Base64, a URL of any kind, or bytes. */
  readonly source?: unknown;
  /** The id of a file that the provider stores. */
  readonly fileId?: unknown;
  readonly detail?: unknown;
  /** The title or file name. */
  readonly name?: unknown;
}

const REMOTE_URL = /^(?!data:)[a-z][a-z\d+.-]{0,15}:/i;
const DATA_URL = /^data:([^;,]{0,100})[^,]{0,100},/;
const TEXT_TYPE = /^text\/|^application\/(json|xml|x-yaml|yaml)(;|$)/;

/** An inline text file is parsed as text, because it is billed as text. */
export function parseMedia({ kind, mimeType, source, fileId, detail, name }: MediaFields): Part {
  const content = normalizeSource(source);
  const isRemote = typeof content === "string" && REMOTE_URL.test(content);
  const data = isRemote ? undefined : content;
  const urlType = typeof data === "string" ? DATA_URL.exec(data)?.[1] : undefined;
  // A data URL without a type is plain text, unless its block states the kind of media.
  const type = asString(mimeType) ?? (urlType === "" && !kind ? "text/plain" : urlType);
  const text = data && type && TEXT_TYPE.test(type) ? decodeText(data) : undefined;
  const nameField = typeof name === "string" && name !== "" && { name };
  if (text !== undefined) return { type: "text", text, ...nameField };
  const reference = isRemote ? content : asString(fileId);
  return {
    type: "media",
    kind: kind ?? getMediaKind(type),
    ...(type && { mimeType: type }),
    ...nameField,
    ...(data && { data }),
    ...(reference && { reference }),
    ...(typeof detail === "string" && { detail }),
  };
}

function getMediaKind(mimeType: string | undefined): MediaPart["kind"] {
  const topLevelType = mimeType?.split("/", 1)[0];
  return topLevelType === "image" || topLevelType === "audio" || topLevelType === "video" ? topLevelType : "document";
}

function normalizeSource(source: unknown): string | Uint8Array | undefined {
  if (typeof source === "string" || source instanceof Uint8Array) return source;
  if (source instanceof URL) return source.href;
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (!isJsonObject(source)) return undefined;
  // The JSON serializations of a Buffer and of a Uint8Array.
  const bytes = Array.isArray(source.data) ? source.data : "0" in source ? Object.values(source) : undefined;
  return bytes && Uint8Array.from(bytes, (byte) => (typeof byte === "number" ? byte : 0));
}

/** Unlike `decodeURIComponent`, accepts a literal `%` and invalid UTF-8, as data URLs do. */
function decodePercentEscapes(text: string): string {
  return new URLSearchParams(`=${text.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? "";
}

function decodeText(data: string | Uint8Array): string | undefined {
  if (typeof data !== "string") return new TextDecoder().decode(data);
  const header = DATA_URL.exec(data)?.[0] ?? "";
  const payload = data.slice(header.length);
  if (header !== "" && !/;base64,$/i.test(header)) return decodePercentEscapes(payload);
  try {
    return decodeText(Uint8Array.fromBase64(payload));
  } catch {
    return undefined;
  }
}
