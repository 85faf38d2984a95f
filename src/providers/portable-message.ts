import type { MediaPart, TextPart } from "../messages/message.ts";
import type { JsonObject } from "../util/json.ts";

export interface PortableMedia extends Pick<MediaPart, "type" | "kind"> {
  readonly mimeType: string;
  /** A data URL if the content is inline. */
  readonly url: string;
  readonly base64?: string;
}

export type PortableContent = TextPart | PortableMedia;

export interface PortableCall {
  readonly id: string;
  readonly name: string;
  readonly input: JsonObject;
  /** `input` as JSON. */
  readonly arguments: string;
}

export interface PortableResult {
  readonly call: Pick<PortableCall, "id" | "name">;
  readonly text: string;
  readonly media: readonly PortableMedia[];
  readonly isError: boolean;
}

export interface PortableFlags {
  readonly pinned?: boolean;
  readonly droppable?: boolean;
}

/** A message that every format can represent: no text is blank, and call ids are valid and unique. */
export type PortableMessage = PortableFlags &
  (
    | { readonly role: "system"; readonly text: string }
    | { readonly role: "user"; readonly content: readonly PortableContent[] }
    | { readonly role: "assistant"; readonly text: string; readonly calls: readonly PortableCall[] }
    | { readonly role: "tool"; readonly results: readonly PortableResult[] }
  );
