/** `tool` is any message that contains tool results. Its text parts are user text. */
export type Role = "system" | "user" | "assistant" | "tool";

export interface TextPart {
  readonly type: "text";
  readonly text: string;
  /** The title or file name of an attachment that is parsed as text. Not hashed. */
  readonly name?: string;
}

export interface ReasoningPart {
  readonly type: "reasoning";
  /** The plaintext reasoning, which may be empty. */
  readonly text: string;
  /** Encrypted or redacted reasoning, which the provider decrypts and bills. Signatures are excluded. */
  readonly encrypted?: string;
}

export interface CallPart {
  readonly type: "call";
  /** Equals the tool's name if the format has no call ids. */
  readonly id: string;
  readonly name: string;
  /** Verbatim model output: usually JSON, but free text for some tools. */
  readonly arguments: string;
  /** The provider or the framework executes this call, so a missing result is valid. */
  readonly byProvider?: boolean;
  /** The conversation continues while this call runs, so its result may come in any later request. */
  readonly isAsync?: boolean;
}

export interface ResultPart {
  readonly type: "result";
  readonly callId: string;
  /** The tool's name, in formats where a call or its result may have no id. */
  readonly name?: string;
  readonly text: string;
  readonly media?: readonly MediaPart[];
  readonly isError?: boolean;
  /** A person reviewed the call, and the tool did not run. `reply` is that person's text, and may be empty. */
  readonly review?: { readonly isDenied: boolean; readonly reply: string };
  /** More results for the same call will follow. */
  readonly running?: boolean;
  /** The provider would reject any other content, so it cannot be clipped. */
  readonly sealed?: boolean;
  /**
   * `by-id`: it may answer any earlier call, even one that already has a result. `none`: it needs no call.
   * `by-order`: if no id or name matches, it answers the first pending call, or needs none. By default
   * it answers a call of the preceding response, or a running call.
   */
  readonly pairing?: "by-id" | "by-order" | "none";
}

export interface MediaPart {
  readonly type: "media";
  readonly kind: "image" | "document" | "audio" | "video";
  readonly mimeType?: string;
  /** The attachment's title or file name. Not hashed. */
  readonly name?: string;
  /** Base64, a data URL or bytes. Absent when the provider fetches the content itself. */
  readonly data?: string | Uint8Array;
  /** The URL or file id of content that is not inline. */
  readonly reference?: string;
  /** The provider's resolution setting, such as `low`. */
  readonly detail?: string;
}

/** A block of an unrecognized type. It is counted and hashed by its JSON, and never changed. */
interface OpaquePart {
  readonly type: "opaque";
  readonly json: string;
}

export type Part = TextPart | ReasoningPart | CallPart | ResultPart | MediaPart | OpaquePart;

/** The provider's token counts for one response. `inputTokens` includes `cachedTokens`. */
export interface Usage {
  readonly inputTokens: number;
  readonly outputTokens?: number;
  readonly totalTokens?: number;
  readonly cachedTokens?: number;
  readonly cost?: number;
}

/** What a message supplies to the rest of the request, and what it needs from it. Not hashed. */
export interface Dependencies {
  /** The deferred tools that are loaded only while this message, or a later one that loads them, is sent. */
  readonly loadedTools?: readonly string[];
  /** It is a task from another agent. Its payload may be encrypted, so a digest cannot replace it. */
  readonly isDelegatedTask?: boolean;
  /** The keys of its citable sources. Sources that are cited by position share one key. */
  readonly sourceKeys?: readonly string[];
  /** The keys of the sources that it cites. */
  readonly citedKeys?: readonly string[];
}

/** The read-only, provider-neutral form of exactly one native message. It contains no cache markers. */
export interface Message extends Dependencies {
  readonly role: Role;
  readonly parts: readonly Part[];
  /** The participant who wrote a user message, in formats that name one. Not hashed. */
  readonly authorName?: string;
  /** The skills that preceding results announced, and whose bodies are still to come. Not hashed. */
  readonly pendingSkills?: readonly string[];
  /**
   * For user text that starts like a harness's. `called`: it is the output of a call in the preceding response's text.
   * `pasted`: nothing shows that a harness wrote it. Not hashed.
   */
  readonly envelope?: "called" | "pasted" | undefined;
  /** Dropping it would change the request's meaning, as with an item that declares tools. */
  readonly pinned?: boolean;
  /** It contains the provider's own compaction block, which replaces all earlier messages. */
  readonly providerCompaction?: boolean;
  /** The provider neither shows nor bills it once a user or tool message follows. */
  readonly expiresAtNextInput?: boolean;
  readonly usage?: Usage;
}

export function hasPart(parts: readonly Part[], type: Part["type"]): boolean {
  return parts.some((part) => part.type === type);
}

export function getParts<Type extends Part["type"]>(message: Message, type: Type): Extract<Part, { type: Type }>[] {
  return message.parts.filter((part): part is Extract<Part, { type: Type }> => part.type === type);
}

/** Joins the text parts of `message`; calls, results and reasoning are excluded. */
export function getMessageText(message: Message): string {
  return getParts(message, "text")
    .map(({ text }) => text)
    .join("\n");
}

/** The text of any part, or a call's arguments. Empty for media and opaque parts. */
export function getPartText(part: Part): string {
  return part.type === "call" ? part.arguments : "text" in part ? part.text : "";
}

export function getMediaParts(message: Message): MediaPart[] {
  // It runs for each message of a history, where `flatMap` is several times slower.
  const mediaParts: MediaPart[] = [];
  for (const part of message.parts) {
    if (part.type === "media") mediaParts.push(part);
    else if (part.type === "result" && part.media) for (const media of part.media) mediaParts.push(media);
  }
  return mediaParts;
}
