// An MCP server does not learn which conversation calls it. Under `foldback run`, the proxy therefore answers each
// recall call as it appears in a response, and leaves the answer in a private directory for the server to take.
import { hash, randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { RECALL_TOOL_NAME } from "../messages/recall-tool-name.ts";
import { createToolCallParser } from "../providers/http/create-tool-call-parser.ts";
import { createPayloadSplitter, type ResponseHead } from "../providers/http/payload-splitter.ts";
import { parseQuery } from "../retrieval/parse-query.ts";
import type { RecallQuery } from "../retrieval/recall-query.ts";

export interface RecallExchange {
  readonly directory: string;
  /** Answers from the branch of the request that produced the response. */
  answerQuery(query: RecallQuery): Promise<string>;
}

/** The environment variable that gives `foldback mcp` the directory. */
export const EXCHANGE_VARIABLE = "FOLDBACK_RECALL_EXCHANGE";
/** A call that the user denied, or whose response was discarded, never takes its answer. */
const ANSWER_TTL_MS = 15 * 60_000;

/** Equal for arguments that differ only in what an agent may normalize, such as nulls and numeric strings. */
const computeQueryKey = (query: RecallQuery): string => hash("sha256", JSON.stringify(parseQuery(query)));

async function saveAnswer(directory: string, query: RecallQuery, answer: string): Promise<void> {
  const [temporaryPath, queryDirectory] = [join(directory, randomUUID()), join(directory, computeQueryKey(query))];
  await writeFile(temporaryPath, answer, { mode: 0o600 });
  await mkdir(queryDirectory, { recursive: true });
  await rename(temporaryPath, join(queryDirectory, `${Date.now()}-${randomUUID()}`));
}

/** Removes and returns the answer to `query`. Undefined if there is none, or if pending calls have different answers. */
export async function takeAnswer(directory: string, query: RecallQuery): Promise<string | undefined> {
  const queryDirectory = join(directory, computeQueryKey(query));
  const names = await readdir(queryDirectory).catch(() => []);
  const paths = names
    .filter((name) => Date.now() - Number.parseInt(name, 10) < ANSWER_TTL_MS)
    .sort()
    .map((name) => join(queryDirectory, name));
  const answers = new Set(await Promise.all(paths.map((path) => readFile(path, "utf8").catch(() => ""))));
  const [oldestPath, ...otherPaths] = paths;
  // The removed answer may belong to another call, so the remaining ones are invalidated before it is removed.
  if (answers.size > 1) await Promise.all(otherPaths.map((path) => writeFile(path, "")));
  if (oldestPath) await rm(oldestPath, { force: true });
  return (answers.size === 1 && [...answers][0]) || undefined;
}

/** Yields `body` unchanged. Saves the answer to each recall call before it yields the chunk that completes the call. */
export async function* answerRecallCalls(
  body: AsyncIterable<Uint8Array>,
  { maxPayloadBytes, ...head }: ResponseHead & { readonly maxPayloadBytes: number },
  { directory, answerQuery }: RecallExchange,
): AsyncGenerator<Uint8Array> {
  const parseCalls = createToolCallParser(RECALL_TOOL_NAME);
  const queries: RecallQuery[] = [];
  const answeredKeys = new Set<string>();
  const onPayload = (text: string): void => void queries.push(...parseCalls(text));
  const splitter = createPayloadSplitter(head, {
    onEvent: onPayload,
    onBody: onPayload,
    maxPayloadBytes,
  });

  async function saveAnswers(): Promise<void> {
    for (const query of queries.splice(0)) {
      const key = computeQueryKey(query);
      if (answeredKeys.has(key)) continue;
      answeredKeys.add(key);
      // After a store failure, the empty answer keeps this call from taking another conversation's.
      await saveAnswer(directory, query, await answerQuery(query).catch(() => "")).catch(() => {});
    }
  }

  let byteCount = 0;
  for await (const chunk of body) {
    splitter.feedChunk(chunk);
    byteCount += chunk.length;
    if (byteCount === head.contentLength) splitter.endInput();
    await saveAnswers();
    yield chunk;
  }
  if (byteCount !== head.contentLength) splitter.endInput();
  await saveAnswers();
}
