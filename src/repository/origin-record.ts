// A conversation's id is derived from its first stored request, which two users may both send. These records tell when
// they diverge. Users' data contains these field names: add only optional fields.
import * as z from "zod/mini";
import type { History } from "../history/history.ts";
import type { Format } from "../providers/format.ts";
import type { Store, StoredRecord } from "../stores/store.ts";
import { createRandomId } from "../util/create-random-id.ts";
import { parseRecord } from "./format-v1.ts";
import { buildOriginKey, buildSenderKey } from "./keys.ts";

const RECORD_BYTES = 100;

const originSchema = z.object({
  /** The number of the first stored request's last message. */
  lastNumber: z.int(),
  /** The result of `getNumberingKey` for that request. */
  numberingKey: z.string(),
  /** The anchor hashes of the first responses after it. */
  responseHashes: z.array(z.string()),
  /** For a fork: the segments of another conversation that its history refers to. It has a copy of each. */
  sharedSegmentIds: z.optional(z.array(z.string())),
});

export type Origin = z.infer<typeof originSchema>;

export function decodeOrigin(record: unknown): Origin | undefined {
  return parseRecord(originSchema, record);
}

export async function loadOrigin(store: Store, conversationId: string): Promise<Origin | undefined> {
  return decodeOrigin((await store.get([buildOriginKey(conversationId)]))[0]);
}

export function encodeOrigin(conversationId: string, origin: Origin): StoredRecord {
  return { key: buildOriginKey(conversationId), value: origin, bytes: RECORD_BYTES };
}

export function buildSenderRecord(conversationId: string, senderId: string): StoredRecord {
  return { key: buildSenderKey(conversationId, senderId), value: true, bytes: RECORD_BYTES };
}

/** Differs for two forms of the same messages that number them differently, as `compact` and a request may. */
export function getNumberingKey({ messages }: History, { name }: Format): string {
  return `${name}:${messages.findIndex(({ isSystemPrompt }) => !isSystemPrompt)}`;
}

/** The sender's id is random, so that two concurrent first requests leave two records. */
export function buildFirstRequestRecords(conversationId: string, history: History, format: Format): StoredRecord[] {
  const origin = {
    lastNumber: history.messages.at(-1)?.number ?? 0,
    numberingKey: getNumberingKey(history, format),
    responseHashes: [],
  };
  return [encodeOrigin(conversationId, origin), buildSenderRecord(conversationId, createRandomId())];
}

/** Whether the first stored request has been sent more than once. */
export async function hasSeveralSenders(store: Store, conversationId: string): Promise<boolean> {
  const prefix = buildSenderKey(conversationId, "");
  return (await store.keys(conversationId)).filter((key) => key.startsWith(prefix)).length > 1;
}
