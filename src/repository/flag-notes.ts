// A result has no `pinned` and `droppable` fields that survive serialization, because providers reject them. A note
// restores them for a client that replaces its history with the result and serializes it. It contains no text.
import * as z from "zod/mini";
import type { RenderedMessages } from "../checkpoint/render-request.ts";
import { findResponseIndexes, type History, type HistoryPrefix, hasPrefix } from "../history/history.ts";
import { addFlagFields, getMessageFlags } from "../history/message-flags.ts";
import type { ParseOptions } from "../history/parsed-message.ts";
import { hashMessage } from "../messages/hash-message.ts";
import { type ExpiringCache, HOUR_MS } from "./expiring-cache.ts";
import { parseRecord } from "./format-v1.ts";
import { buildFlagsKey } from "./keys.ts";

const TTL_MS = 365 * 24 * HOUR_MS;
const HASH_LENGTH = 8;
/** A client appends user messages to a result without a response if the provider rejected the request. */
const MAX_UNANSWERED_MESSAGES = 3;

/** Each flagged message's index, the start of its hash, and its flag. */
const noteSchema = z.array(z.tuple([z.int(), z.string(), z.enum(["pinned", "droppable"])]));

type FlagNote = z.infer<typeof noteSchema>;

export interface CachedFlagSearch {
  /** No result that ends before this message has a note. */
  flagSearchPrefix?: HistoryPrefix | undefined;
}

/** Undefined if no message of the result has a flag. */
export function saveFlagNote(
  cache: ExpiringCache,
  { format, scopeHash }: ParseOptions,
  { history, rendered }: { history: History; rendered: Pick<RenderedMessages, "messages" | "manifest"> },
): Promise<unknown> | undefined {
  const { messages, manifest } = rendered;
  function getHash(index: number): string {
    const clientIndex = manifest[index]?.indexes[0] ?? -1;
    if (messages[index] === history.nativeMessages[clientIndex]) return history.messages[clientIndex]?.hash ?? "";
    return hashMessage(format.parseMessage(messages[index]));
  }
  const note: FlagNote = [];
  for (let index = 0; index < messages.length; index++) {
    const { pinned, droppable } = getMessageFlags(messages[index]);
    if (pinned === true || droppable === true)
      note.push([index, getHash(index).slice(0, HASH_LENGTH), pinned === true ? "pinned" : "droppable"]);
  }
  if (note.length === 0) return undefined;
  const { length } = messages;
  return cache.set(buildFlagsKey(scopeHash, length, getHash(length - 1), getHash(length - 2)), note, TTL_MS);
}

/** The history's messages with the flags of the newest result that it starts with. Undefined if it has lost none. */
export async function loadFlaggedMessages(
  cache: ExpiringCache,
  { scopeHash }: ParseOptions,
  { history, cached }: { history: History; cached: CachedFlagSearch },
): Promise<unknown[] | undefined> {
  const { messages, nativeMessages } = history;
  const { flagSearchPrefix } = cached;
  const minIndex = flagSearchPrefix && hasPrefix(history, flagSearchPrefix) ? flagSearchPrefix.index + 1 : 1;
  const lengths = [messages.length, ...findResponseIndexes(history, { minIndex })].flatMap((length, position) => {
    const candidates = [length];
    const maxCount = position < 2 ? MAX_UNANSWERED_MESSAGES : 0;
    for (let end = length - 1; end >= length - maxCount && messages[end]?.message.role === "user"; end--)
      candidates.push(end);
    return candidates;
  });
  const getHash = (index: number): string => messages[index]?.hash ?? "";
  let hasFailed = false;
  const values = await cache.get(
    lengths.map((length) => buildFlagsKey(scopeHash, length, getHash(length - 1), getHash(length - 2))),
    () => {
      hasFailed = true;
    },
  );
  const notes = values.map((value) => parseRecord(noteSchema, value));
  const position = notes.findIndex((note) => note?.some(([index, hash]) => getHash(index).startsWith(hash)));
  const last = messages[(lengths[position] ?? messages.length) - 1];
  if (!hasFailed) cached.flagSearchPrefix = last && { index: last.index, prefixHash: last.prefixHash };
  const entries = notes[position]?.filter(([index, hash]) => getHash(index).startsWith(hash)) ?? [];
  // A client that still has one of the flags has removed the others on purpose.
  const hasFlags = entries.some(([index, , name]) => getMessageFlags(nativeMessages[index])[name] === true);
  const lost = entries.filter(([index]) => !messages[index]?.hasFlagFields);
  if (hasFlags || lost.length === 0) return undefined;
  const restored = [...nativeMessages];
  for (const [index, , name] of lost) restored[index] = addFlagFields(restored[index], { [name]: true });
  return restored;
}
