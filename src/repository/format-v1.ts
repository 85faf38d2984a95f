// The records of stored format 1, and their conversion to and from the types in code. Users' data contains these
// field names: add only optional fields. A record that fails validation decodes to undefined.
import * as z from "zod/mini";
import type { Checkpoint, Fold, MessageEdit } from "../checkpoint/checkpoint.ts";
import type { HistoryPrefix } from "../history/history.ts";
import type { Usage } from "../messages/message.ts";
import type { Summary } from "../messages/summary.ts";
import type { Edit, FormatName } from "../providers/format.ts";
import { formats } from "../providers/registry.ts";
import type { Calibration } from "../tokens/calibration.ts";
import type { Original, SegmentHeader } from "./segment.ts";

const optionalString = z.optional(z.string());
const optionalNumber = z.optional(z.number());
const indexesSchema = z.readonly(z.array(z.int()));
const usageSchema = z.custom<Usage>((usage) => typeof (usage as Usage | null)?.inputTokens === "number");
export const sizeSchema = z.object({
  tokens: z.number(),
  bytes: z.number(),
  mediaBytes: z.number(),
  images: z.number(),
  longestSide: z.number(),
});
export const editsSchema = z.readonly(
  z.array(z.custom<MessageEdit["edits"][number]>((edit) => typeof (edit as Edit | null)?.kind === "string")),
);
export const summarySchema = z.object({
  text: z.string(),
  through: z.number(),
  systemPromptHash: optionalString,
  editedText: optionalString,
  usage: z.catch(z.optional(usageSchema), undefined),
});
const prefixSchema = z.object({ index: z.int(), chain: z.string() });

const foldSchema = z.object({
  id: z.string(),
  end: z.int(),
  before: indexesSchema,
  after: indexesSchema,
  digest: z.string(),
  tokens: z.number(),
  summary: z.optional(summarySchema),
});

const messageEditSchema = z.object({
  hash: z.string(),
  edits: editsSchema,
  reasoningFrom: optionalNumber,
  note: optionalString,
  segment: optionalString,
  size: sizeSchema,
});

const checkpointSchema = z.object({
  fold: z.optional(foldSchema),
  revisions: z.record(z.string(), messageEditSchema),
  conversation: z.string(),
  key: z.string(),
  covers: prefixSchema,
  madeFor: prefixSchema,
  foldedAt: optionalString,
  isArchived: z.boolean(),
});
const checkpointRecordSchema = z.extend(checkpointSchema, { siblings: z.optional(z.array(checkpointSchema)) });

const usageRecordSchema = z.object({
  calibration: z.object({
    scale: z.number(),
    anchor: z.optional(z.object({ estimated: z.number(), reported: z.number() })),
    doubted: z.optional(z.boolean()),
  }),
  digest: z.string(),
  prefixHash: optionalString,
  usage: z.optional(usageSchema),
});

const learnedLimitsSchema = z.object({ tokens: optionalNumber, bytes: optionalNumber, window: optionalNumber });

export const formatNameSchema: z.ZodMiniCustom<FormatName, FormatName> = z.custom<FormatName>((name) =>
  Object.hasOwn(formats, String(name)),
);

const segmentHeaderSchema = z.object({
  id: z.string(),
  parent: optionalString,
  conversation: z.string(),
  scope: z.string(),
  format: formatNameSchema,
  summary: z.optional(summarySchema),
  earlier: optionalString,
  standIn: optionalString,
  isReplaced: z.optional(z.boolean()),
  digest: z.optional(z.object({ markerCount: z.int(), checkpointKey: z.string() })),
  bundles: z.array(z.object({ key: z.string(), first: z.number(), last: z.number() })),
  storedAt: z.number(),
});

const originalsSchema = z.array(
  z.object({
    number: z.number(),
    hash: z.string(),
    chain: z.string(),
    tokens: z.number(),
    droppable: z.optional(z.boolean()),
    wasPinned: z.optional(z.boolean()),
    native: z.unknown(),
    numberLiterals: z.optional(z.array(z.tuple([z.array(z.string()), z.string()]))),
  }),
);

const summaryRecordSchema = z.object({
  summary: z.optional(summarySchema),
  setback: z.optional(
    z.object({ error: z.string(), attempts: z.number(), retryAt: z.number(), refusedUntil: z.number() }),
  ),
});

/** A `c1` checkpoint. These are read, and no longer written. */
interface LegacyCheckpoint extends Checkpoint {
  /**
   * The checkpoint applies to any history with this prefix. The prefix ends at the newest response, because some
   * clients append a reminder to each request and remove it from the next.
   */
  readonly validPrefix: HistoryPrefix;
  /** The whole history that the checkpoint was built for. */
  readonly sourcePrefix: HistoryPrefix;
}

/** What the provider counted for one request. */
export interface UsageRecord {
  readonly calibration: Calibration;
  /** The segment of the request's digest, or "". The calibration's baseline is valid only with the same digest. */
  readonly digestSegmentId: string;
  /** That of the request's last message. */
  readonly prefixHash?: string | undefined;
  readonly usage?: Usage;
}

/** The consecutive summary failures of one conversation. Others may use other API keys, so they are unaffected. */
export interface BackoffState {
  readonly error: string;
  readonly failureCount: number;
  /** When the exponential backoff ends, in milliseconds since the epoch. */
  readonly retryTimeMs: number;
  /** When the provider's Retry-After ends, in milliseconds since the epoch. */
  readonly throttleEndTimeMs: number;
}

/** The result of one summary job. */
export interface SummaryRecord {
  readonly summary?: Summary;
  readonly backoff?: BackoffState;
}

export type LearnedLimitsRecord = z.infer<typeof learnedLimitsSchema>;

/** Absent keys are the common case, and skip the cost of building a validation error. */
export function parseRecord<Schema extends z.ZodMiniType>(
  schema: Schema,
  record: unknown,
): z.infer<Schema> | undefined {
  return record === undefined ? undefined : z.safeParse(schema, record).data;
}

function mapValues<From, To>(object: Readonly<Record<number, From>>, map: (value: From) => To): Record<number, To> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));
}

function decodeCheckpoint(record: z.infer<typeof checkpointSchema>): LegacyCheckpoint {
  const { fold, covers, madeFor } = record;
  const decodeFold = ({ id, end, before, after, digest, tokens, summary }: z.infer<typeof foldSchema>): Fold => ({
    segmentId: id,
    tailStartIndex: end,
    indexesBeforeDigest: before,
    indexesAfterDigest: after,
    digest,
    tokenCount: tokens,
    summary,
  });
  return {
    fold: fold && decodeFold(fold),
    messageEdits: mapValues(
      record.revisions,
      ({ reasoningFrom, note, segment, ...rest }): MessageEdit => ({
        ...rest,
        reasoningSourceIndex: reasoningFrom,
        placeholderText: note,
        segmentId: segment,
      }),
    ),
    conversationId: record.conversation,
    validPrefix: { index: covers.index, prefixHash: covers.chain },
    sourcePrefix: { index: madeFor.index, prefixHash: madeFor.chain },
    foldSignature: record.foldedAt,
    isArchived: record.isArchived,
  };
}

/** One record holds the checkpoints of all branches that diverge after the same response, newest first. */
export function decodeLegacyCheckpoints(record: unknown): LegacyCheckpoint[] {
  const parsed = parseRecord(checkpointRecordSchema, record);
  return parsed ? [parsed, ...(parsed.siblings ?? [])].map(decodeCheckpoint) : [];
}

export function decodeUsageRecord(record: unknown): UsageRecord | undefined {
  const parsed = parseRecord(usageRecordSchema, record);
  if (!parsed) return undefined;
  const { scale, anchor, doubted } = parsed.calibration;
  const calibration = { scale, baseline: anchor, hasRejectedOutlier: doubted };
  return { calibration, digestSegmentId: parsed.digest, prefixHash: parsed.prefixHash, usage: parsed.usage };
}

export function encodeUsageRecord(record: UsageRecord): z.infer<typeof usageRecordSchema> {
  const { scale, baseline, hasRejectedOutlier } = record.calibration;
  const calibration = { scale, anchor: baseline, doubted: hasRejectedOutlier };
  return { calibration, digest: record.digestSegmentId, prefixHash: record.prefixHash, usage: record.usage };
}

export function decodeLearnedLimits(record: unknown): LearnedLimitsRecord {
  return parseRecord(learnedLimitsSchema, record) ?? {};
}

export function decodeSegmentHeader(record: unknown): SegmentHeader | undefined {
  const parsed = parseRecord(segmentHeaderSchema, record);
  if (!parsed) return undefined;
  const { parent, conversation, scope, earlier, standIn, bundles, ...rest } = parsed;
  return {
    ...rest,
    parentId: parent,
    conversationId: conversation,
    scopeHash: scope,
    previousDigestText: earlier,
    replacementHash: standIn,
    chunks: bundles.map(({ key, first, last }) => ({
      key,
      format: rest.format,
      isReplaced: rest.isReplaced,
      firstNumber: first,
      lastNumber: last,
    })),
  };
}

export function encodeSegmentHeader(header: SegmentHeader): z.infer<typeof segmentHeaderSchema> {
  const { parentId, conversationId, scopeHash, previousDigestText, replacementHash, chunks, ...rest } = header;
  return {
    ...rest,
    parent: parentId,
    conversation: conversationId,
    scope: scopeHash,
    earlier: previousDigestText,
    standIn: replacementHash,
    bundles: chunks.map(({ key, firstNumber, lastNumber }) => ({ key, first: firstNumber, last: lastNumber })),
  };
}

export function decodeOriginals(record: unknown): Original[] | undefined {
  return parseRecord(originalsSchema, record)?.map(({ chain, tokens, ...rest }) => ({
    ...rest,
    prefixHash: chain,
    tokenCount: tokens,
  }));
}

export function encodeOriginals(originals: readonly Original[]): z.infer<typeof originalsSchema> {
  return originals.map(({ number, hash, native, droppable, wasPinned, numberLiterals, prefixHash, tokenCount }) => ({
    number,
    hash,
    native,
    droppable,
    ...(wasPinned && { wasPinned }),
    ...(numberLiterals && { numberLiterals }),
    chain: prefixHash,
    tokens: tokenCount,
  }));
}

export function decodeSummaryRecord(record: unknown): SummaryRecord | undefined {
  const parsed = parseRecord(summaryRecordSchema, record);
  if (!parsed) return undefined;
  const { summary, setback } = parsed;
  const backoff = setback && {
    error: setback.error,
    failureCount: setback.attempts,
    retryTimeMs: setback.retryAt,
    throttleEndTimeMs: setback.refusedUntil,
  };
  return { summary, backoff };
}

export function encodeSummaryRecord({ summary, backoff }: SummaryRecord): z.infer<typeof summaryRecordSchema> {
  const setback = backoff && {
    error: backoff.error,
    attempts: backoff.failureCount,
    retryAt: backoff.retryTimeMs,
    refusedUntil: backoff.throttleEndTimeMs,
  };
  return { summary, setback };
}
