import { splitBytes } from "../util/byte-chunks.ts";
import { hashStringsInSlices } from "../util/hash-strings.ts";
import { type Interruptible, runToCompletion } from "../util/yield-to-event-loop.ts";
import type { MediaPart, Message } from "./message.ts";

// Maps each byte to a distinct character.
const latin1Decoder = new TextDecoder("latin1");

type HashInput = string | Uint8Array;

function getMediaHashInputs({ data, reference }: MediaPart): HashInput[] {
  return ["media", data ?? "", reference ?? ""];
}

function* decodeBytes(bytes: Uint8Array): Interruptible<string> {
  let text = "";
  for (const slice of splitBytes(bytes)) {
    text += latin1Decoder.decode(slice);
    yield;
  }
  return text;
}

function listHashInputs(message: Message): HashInput[] {
  const texts: HashInput[] = [message.role];
  for (const part of message.parts) {
    if (part.type === "text") texts.push("t", part.text);
    else if (part.type === "call") texts.push("c", part.id, part.name, part.arguments);
    else if (part.type === "reasoning") texts.push("h", part.text, part.encrypted ?? "");
    else if (part.type === "opaque") texts.push("o", part.json);
    else if (part.type === "media") texts.push(...getMediaHashInputs(part));
    else {
      texts.push(part.isError ? "e" : part.running ? "w" : "r", part.callId, part.text);
      if (part.media) texts.push(...part.media.flatMap(getMediaHashInputs));
    }
  }
  return texts;
}

/** What a digest or a summary can quote from `message`, although `hashMessage` omits it. Usually empty. */
export function getUnhashedText({ authorName = "", parts }: Message): string {
  return parts.reduce(
    (text, part) =>
      part.type === "result" && part.review && part.review.reply !== part.text ? text + part.review.reply : text,
    authorName,
  );
}

/** Hashes the parsed form, which has no cache markers. Stored records contain the hash, so it must never change. */
export function hashMessage(message: Message): string {
  return runToCompletion(hashMessageInSlices(message));
}

export function* hashMessageInSlices(message: Message): Interruptible<string> {
  const texts: string[] = [];
  for (const input of listHashInputs(message))
    texts.push(typeof input === "string" ? input : yield* decodeBytes(input));
  return yield* hashStringsInSlices(texts);
}
