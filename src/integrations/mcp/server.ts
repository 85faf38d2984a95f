import { createRequire } from "node:module";
import { type CallToolResult, McpServer, type StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import { createWithholdingReader } from "../../repository/create-withholding-reader.ts";
import { parseQuery } from "../../retrieval/parse-query.ts";
import type { RecallQuery } from "../../retrieval/recall-query.ts";
import { NO_MATCH_REASON } from "../../retrieval/recall-result.ts";
import { RECALL_TOOL } from "../../retrieval/recall-tool.ts";
import { resolveRecallQuery } from "../../retrieval/resolve-recall-query.ts";
import { formatRecallText } from "../../retrieval/run-recall.ts";
import type { Store } from "../../stores/store.ts";
import { OptionsError } from "../../util/errors.ts";
import { createRateLimiter } from "./create-rate-limiter.ts";

export interface McpServerOptions {
  readonly store: Store;
  /** The maximum size of one tool result. The default, 2,000, suits a window of 8,000 tokens or more. */
  readonly pageTokens?: number;
  /** Returns the result of a call if the conversation that issued it is known. Calls then need no segment id. */
  readonly findAnswer?: (query: RecallQuery) => Promise<string | undefined>;
}

/** A model sends a few calls per response, and a script that reads every page of a long result a few hundred. */
const RATE_LIMIT = { capacity: 1000, tokensPerSecond: 50 };

const ID_FORMS =
  'the id of the <foldback-record id="…"> in your context, that id with a message number from the record ' +
  "(ID:m412), or the id in a [foldback: …] clip marker";

const DESCRIPTION =
  "Reads the exact text of earlier messages of this conversation that were folded into the record or clipped. " +
  "This tool cannot see your conversation and never searches across conversations, so every call needs `id` to " +
  "show which one is asking. Give `id` alone to read, or with `query` to search what it names.";

const JSON_SCHEMA = {
  type: "object",
  properties: { ...RECALL_TOOL.parameters.properties, id: { type: "string", description: `One of: ${ID_FORMS}.` } },
  required: ["id"],
};

/** Accepts any value, because recall parses the arguments more leniently than a schema would. */
const buildInputSchema = (jsonSchema: Record<string, unknown>): StandardSchemaWithJSON<RecallQuery, RecallQuery> => ({
  "~standard": {
    version: 1,
    vendor: "foldback",
    validate: (value) => ({ value: value as RecallQuery }),
    jsonSchema: { input: () => jsonSchema, output: () => jsonSchema },
  },
});

/** A transport may create a server for each request, so the limit belongs to the store. */
const rateLimitersByStore = new WeakMap<Store, () => boolean>();

function findSegmentId({ id }: RecallQuery): string | undefined {
  const parsed = parseQuery({ id });
  return typeof parsed === "string" ? undefined : parsed.id?.segmentId;
}

/** Clients whose strings are UTF-8 reject a message with a lone surrogate. */
const buildToolResult = (text: string, isError: boolean): CallToolResult => ({
  content: [{ type: "text", text: text.toWellFormed() }],
  isError,
});

/** A server with the recall tool, for any transport. A segment id cannot be guessed, so it authorizes the call. */
export function createMcpServer({ store, pageTokens = 2000, findAnswer }: McpServerOptions): McpServer {
  if (!Number.isSafeInteger(pageTokens) || pageTokens < 1) {
    throw new OptionsError(`Option "pageTokens" must be a positive integer; received ${pageTokens}.`);
  }
  const { version } = createRequire(import.meta.url)("foldback/package.json") as { version: string };
  const server = new McpServer({ name: "foldback", version }, { capabilities: { tools: { listChanged: false } } });
  const reader = createWithholdingReader(store);
  const takeRateToken = rateLimitersByStore.getOrInsertComputed(store, () => createRateLimiter(RATE_LIMIT));
  server.registerTool(
    RECALL_TOOL.name,
    {
      title: "Recall earlier messages",
      description: findAnswer ? RECALL_TOOL.description : DESCRIPTION,
      inputSchema: buildInputSchema(findAnswer ? RECALL_TOOL.parameters : JSON_SCHEMA),
      annotations: { readOnlyHint: true, openWorldHint: false },
      // Claude Code omits a deferred tool from its requests, and the digest names only a tool that is offered.
      _meta: { "anthropic/alwaysLoad": true },
    },
    async (query): Promise<CallToolResult> => {
      if (!takeRateToken()) return buildToolResult("Too many calls. Wait one second, and call again.", true);
      const answer = await findAnswer?.(query);
      if (answer !== undefined) return buildToolResult(answer, false);
      const segmentId = findSegmentId(query);
      if (!segmentId) {
        const reason = findAnswer ? "This call could not be matched to one conversation, so " : "";
        return buildToolResult(`${reason}"id" must be ${ID_FORMS}.`, true);
      }
      const result = await resolveRecallQuery({ reader, segmentIds: [segmentId], pageTokens }, query);
      return buildToolResult(formatRecallText(result), result.kind === "nothing" && result.reason !== NO_MATCH_REASON);
    },
  );
  return server;
}
