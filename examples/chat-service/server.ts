// OPENAI_API_KEY=… DATABASE_URL=postgres://… node --import ./examples/chat-service/telemetry.ts examples/chat-service/server.ts
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { openai } from "@ai-sdk/openai";
import { trace } from "@opentelemetry/api";
import { isStepCount, type ModelMessage, streamText } from "ai";
import { createCompactor, deleteScope, exportScope, listScope, OptionsError, type Report } from "foldback";
import { aiSdkSummarizer, foldbackPrepareStep, type ReportMetadata, recallTools } from "foldback/ai-sdk";
import { createPostgresStore } from "foldback/stores/postgres";
import { instrumentCompactor } from "foldback/telemetry";
import pg from "pg";
import { z } from "zod";

/** Drawn after the message at `endIndex`. */
interface FoldMarker {
  readonly endIndex: number;
  readonly isManual: boolean;
  readonly summary: string | undefined;
}

interface Chat {
  readonly rowId: string;
  readonly userId: string;
  readonly messages: ModelMessage[];
  readonly folds: FoldMarker[];
}

const messageSchema = z.object({ text: z.string().min(1) });
const compactSchema = z.object({ through: z.int(), summary: z.string(), preview: z.boolean() }).partial();

const model = openai.chat("gpt-5");
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL }).on("error", console.error);
const store = createPostgresStore({ pool });
const compactor = createCompactor({ budget: 8000, store });
instrumentCompactor(compactor);

await pool.query(`CREATE TABLE IF NOT EXISTS chats (
  row_id uuid UNIQUE DEFAULT gen_random_uuid(), user_id text, id text,
  messages json[] DEFAULT '{}', folds json[] DEFAULT '{}', PRIMARY KEY (user_id, id))`);

async function loadChat(userId: string, id: string): Promise<Chat> {
  await pool.query("INSERT INTO chats (user_id, id) VALUES ($1, $2) ON CONFLICT DO NOTHING", [userId, id]);
  const query = `SELECT row_id AS "rowId", messages, folds FROM chats WHERE user_id = $1 AND id = $2`;
  return { userId, ...(await pool.query(query, [userId, id])).rows[0] };
}

/** Appends by `rowId`, so that a slow request neither overwrites newer messages nor restores a deleted chat. */
async function appendToChat({ rowId }: Chat, messages: ModelMessage[], folds: FoldMarker[]): Promise<void> {
  const query = "UPDATE chats SET messages = messages || $2::json[], folds = folds || $3::json[] WHERE row_id = $1";
  await pool.query(query, [rowId, messages, folds]);
}

function buildFoldMarkers({ range, trigger, summary }: Report, indexOffset = 0): FoldMarker[] {
  return range ? [{ endIndex: range.end - indexOffset, isManual: trigger === "manual", summary: summary?.text }] : [];
}

async function streamAnswer(chat: Chat, text: string, response: ServerResponse): Promise<void> {
  const question: ModelMessage = { role: "user", content: text };
  const result = streamText({
    model,
    instructions: "You are a helpful assistant.",
    messages: [...chat.messages, question],
    tools: recallTools,
    stopWhen: isStepCount(5),
    prepareStep: foldbackPrepareStep({ compactor, scope: chat.userId }),
  });
  for await (const delta of result.textStream) response.write(delta);
  const newFolds = (await result.steps)
    .map(({ providerMetadata }) => providerMetadata?.foldback as unknown as ReportMetadata)
    // `compactChat` has added the marker of a manual fold. The model's prompt starts with the instructions.
    .flatMap((report) => (report.trigger === "manual" ? [] : buildFoldMarkers(report, 1)));
  await appendToChat(chat, [question, ...(await result.responseMessages)], newFolds);
}

async function compactChat(chat: Chat, options: z.infer<typeof compactSchema>): Promise<FoldMarker | null> {
  const { report } = await compactor.compact(chat.messages, {
    ...options,
    scope: chat.userId,
    model: model.modelId,
    defaultSummarizer: { summarize: aiSdkSummarizer(model) },
  });
  if (report.warnings.some(({ code }) => code === "store-failed")) throw new Error("The fold was not stored.");
  const markers = buildFoldMarkers(report);
  if (!options.preview) await appendToChat(chat, [], markers);
  return markers[0] ?? null;
}

async function undoCompaction(chat: Chat): Promise<boolean> {
  const isUndone = await compactor.undo(chat.messages, { scope: chat.userId });
  const foldCount = chat.folds.findLastIndex(({ isManual }) => isManual);
  if (isUndone) await pool.query("UPDATE chats SET folds = folds[1:$2] WHERE row_id = $1", [chat.rowId, foldCount]);
  return isUndone;
}

/** Resolves to a JSON body, or to undefined if it has written the response itself. */
async function routeRequest(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  if (request.url === "/") {
    response.setHeader("content-type", "text/html").write(await readFile(new URL("index.html", import.meta.url)));
    return undefined;
  }
  // Replace this header with your authentication. The scope must not be a value that the client can choose.
  const userId = z.string().min(1).parse(request.headers["x-user"]);
  const chatId = /^\/chats\/(\w+)/.exec(request.url ?? "")?.[1] ?? "";
  switch (`${request.method} ${request.url?.replace(/^\/chats\/\w+/, "/chats/:id")}`) {
    case "GET /chats/:id":
      return loadChat(userId, chatId);
    case "POST /chats/:id/messages":
      return streamAnswer(await loadChat(userId, chatId), messageSchema.parse(await json(request)).text, response);
    case "POST /chats/:id/compact":
      return compactChat(await loadChat(userId, chatId), compactSchema.parse(await json(request)));
    case "POST /chats/:id/undo":
      return undoCompaction(await loadChat(userId, chatId));
    case "GET /account":
      return listScope(store, userId);
    case "GET /account/export":
      return {
        chats: (await pool.query("SELECT id, messages FROM chats WHERE user_id = $1", [userId])).rows,
        foldback: await Array.fromAsync(exportScope(store, userId)),
      };
    case "DELETE /account":
      await pool.query("DELETE FROM chats WHERE user_id = $1", [userId]);
      return deleteScope(store, userId);
    default:
      response.statusCode = 404;
      return { error: "Unknown route." };
  }
}

const server = createServer((request, response) =>
  trace.getTracer("chat-service").startActiveSpan(request.method ?? "", async (span) => {
    try {
      response.end(JSON.stringify(await routeRequest(request, response)));
    } catch (error) {
      const isInvalid = error instanceof OptionsError || error instanceof z.ZodError || error instanceof SyntaxError;
      if (!isInvalid) console.error(error);
      response.statusCode = isInvalid ? 400 : 500;
      if (response.headersSent) response.destroy();
      else response.end(JSON.stringify({ error: isInvalid ? error.message : "The request failed." }));
    }
    span.end();
  }),
);
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () =>
  console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
