import { createWithholdingReader } from "../../repository/create-withholding-reader.ts";
import { hashScope } from "../../repository/keys.ts";
import type { SegmentReader } from "../../repository/segment-reader.ts";
import { listScope } from "../../repository/tenants.ts";
import { parseRecallId, type RecallId } from "../../retrieval/parse-query.ts";
import type { RecallResult } from "../../retrieval/recall-result.ts";
import { resolveRecallQuery } from "../../retrieval/resolve-recall-query.ts";
import { renderRecallResult } from "../../retrieval/run-recall.ts";
import type { Store, StoredConversation } from "../../stores/store.ts";
import { InputError } from "../../util/errors.ts";
import { restoreExactNumbers } from "../../util/exact-numbers.ts";
import { getConversationByPrefix } from "../store-flag.ts";
import { escapeControlCharacters, formatJson } from "../terminal.ts";

export interface RecallFlags {
  readonly store?: string;
  readonly scope?: string;
  readonly conversation?: string;
  readonly page?: number;
  readonly lines?: string;
  readonly json?: boolean;
}

const PAGE_TOKENS = 4000;

/** "404" and "authentication" also match the id syntax, so a bare number or an unknown segment id is a search term. */
async function parseIdArgument(reader: SegmentReader, text: string): Promise<RecallId | undefined> {
  const id = parseRecallId(text);
  if (!id?.segmentId) return /m/i.test(text) ? id : undefined;
  return id.messageNumber !== undefined || (await reader.loadAncestors([id.segmentId])).length > 0 ? id : undefined;
}

async function resolveArguments(store: Store, args: readonly string[], flags: RecallFlags): Promise<RecallResult> {
  const { scope, conversation, page, lines } = flags;
  const reader = createWithholdingReader(store, scope && hashScope(scope));
  const listConversations = (): Promise<StoredConversation[]> => (scope ? listScope(store, scope) : store.list());
  const [firstArg = "", ...otherArgs] = args;
  const id = await parseIdArgument(reader, firstArg);
  const query = (id ? otherArgs : args).join(" ");
  const pageTokens = query || page ? PAGE_TOKENS : Infinity;
  const querySegments = (segmentIds: readonly string[]): Promise<RecallResult> =>
    resolveRecallQuery({ reader, segmentIds, pageTokens }, { id: id && firstArg, query, page, lines });
  if (conversation !== undefined) {
    return querySegments(
      await reader.listSegmentIds(getConversationByPrefix(conversation, await listConversations()).id),
    );
  }
  if (id?.segmentId) return querySegments([id.segmentId]);

  // A bare `m412` refers to the newest conversation. A search continues to the newest conversation with a match.
  let firstResult: RecallResult | undefined;
  for (const { id: conversationId } of await listConversations()) {
    const segmentIds = await reader.listSegmentIds(conversationId);
    if (segmentIds.length === 0) continue;
    const result = await querySegments(segmentIds);
    const description = firstResult ? "the newest conversation with a match" : "the newest conversation";
    firstResult ??= result;
    if (!id && result.kind === "nothing") continue;
    process.stderr.write(
      `Using ${description}, ${escapeControlCharacters(conversationId)}. --conversation picks another.\n`,
    );
    return result;
  }
  if (firstResult) return firstResult;
  throw new InputError("The store contains no originals to recall. Use --store to select another store.");
}

/** Only the stored text is written to stdout, so that a redirect receives a message byte for byte. */
export async function handleRecall(store: Store, args: readonly string[], flags: RecallFlags): Promise<void> {
  const result = await resolveArguments(store, args, flags);
  if (result.kind === "nothing") process.exitCode = 1;
  if (flags.json) return void process.stdout.write(restoreExactNumbers(formatJson(result)));
  const { heading, body: text = "" } = renderRecallResult(result);

  process.stderr.write(`${escapeControlCharacters(heading)}\n`);
  const isVerbatim = result.kind === "message" && !process.stdout.isTTY;
  process.stdout.write(isVerbatim || text === "" ? text : `${escapeControlCharacters(text).trimEnd()}\n`);
}
