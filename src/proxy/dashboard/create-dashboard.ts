import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import { DASHBOARD_BUNDLE } from "../../ui/bundles.ts";
import { renderPage } from "../../ui/render-page.ts";
import { HttpError, writeErrorResponse } from "../http-error.ts";
import type { DashboardUpdate } from "./attempt-record.ts";
import { buildDashboardState } from "./build-dashboard-state.ts";
import { type ConversationLog, listHashes } from "./conversation-log.ts";
import { DashboardLog } from "./dashboard-log.ts";
import type { DisplayedConversation } from "./find-deleted-conversations.ts";

export interface Dashboard {
  readonly token: string;
  applyUpdate(update: DashboardUpdate): string[];
  /** Serves the page and its data. The query selects which. Never rejects. */
  handleRequest(request: IncomingMessage, response: ServerResponse): Promise<void>;
  close(): void;
}

interface DashboardOptions {
  readonly isShadow: boolean;
  readonly findDeletedConversations: (conversations: readonly DisplayedConversation[]) => Promise<readonly string[]>;
}

const DELETION_CHECK_INTERVAL_MS = 3_000;
const MIN_WRITE_BYTES = 1 << 18;
const MAX_IDLE_MS = 24 * 3_600_000;
const RESPONSE_HEADERS = new Map([
  ["cache-control", "no-store"],
  ["content-security-policy", `${DASHBOARD_BUNDLE.policy}; frame-ancestors 'none'`],
  ["content-type", "application/json"],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "no-referrer"],
  ["x-content-type-options", "nosniff"],
]);

const areTokensEqual = (a: string, b: string): boolean =>
  timingSafeEqual(hash("sha256", a, "buffer"), hash("sha256", b, "buffer"));

/** Yields an `AttemptResponse`, without the messages of attempt `knownNumber`, which the page has. */
async function* serializeAttempt(
  conversation: ConversationLog,
  { number, knownNumber }: { readonly number: number; readonly knownNumber: number },
): AsyncGenerator<string | Uint8Array> {
  const [detail, knownDetail] = [conversation.findDetail(number), conversation.findDetail(knownNumber)];
  if (!detail) return;
  yield `{"detail":${JSON.stringify(detail)},"messages":{`;
  const chunks: Uint8Array[] = [];
  let chunkBytes = 0;
  let separator = "";
  for (const hash of listHashes(detail).difference(knownDetail ? listHashes(knownDetail) : new Set())) {
    const json = conversation.messages.get(hash)?.json;
    if (!json) continue;
    chunks.push(Buffer.from(`${separator}"${hash}":`), json);
    separator = ",";
    chunkBytes += json.length;
    if (chunkBytes < MIN_WRITE_BYTES) continue;
    yield Buffer.concat(chunks.splice(0));
    chunkBytes = 0;
    // A fast reader never causes backpressure.
    await setImmediate();
  }
  yield Buffer.concat([...chunks, Buffer.from("}}")]);
}

export function createDashboard({ isShadow, findDeletedConversations }: DashboardOptions): Dashboard {
  const token = randomBytes(24).toString("base64url");
  const log = new DashboardLog();
  let isChecking = false;

  async function dropDeletedConversations(): Promise<void> {
    for (const { id, attempts } of log.conversations.values()) {
      if (Date.now() - (attempts.at(-1)?.sentAt ?? 0) > MAX_IDLE_MS) log.deleteConversation(id);
    }
    if (isChecking || log.conversations.size === 0) return;
    isChecking = true;
    const displayed = [...log.conversations.values()].map(({ id, keys: { scope }, storedIds, startedAt }) => {
      return { id, scope, storedIds: [...storedIds], startedAt };
    });
    // While the store is unavailable, nothing can be deleted from it either.
    for (const id of await findDeletedConversations(displayed).catch(() => [])) log.deleteConversation(id);
    isChecking = false;
  }
  const timer = setInterval(dropDeletedConversations, DELETION_CHECK_INTERVAL_MS).unref();

  async function handleRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const query = Object.fromEntries(new URLSearchParams(request.url?.split("?")[1]));
    response.setHeaders(RESPONSE_HEADERS);
    if (!areTokensEqual(query.token ?? "", token)) {
      const message = "the dashboard's token is missing or out of date. `foldback dashboard` prints the current URL.";
      writeErrorResponse(response, new HttpError(403, "dashboard_token", message));
    } else if (query.data === "state") {
      if (query.version === String(log.version)) response.writeHead(204).end();
      else response.end(JSON.stringify(buildDashboardState(log, { conversationId: query.conversation, isShadow })));
    } else if (query.data === "attempt") {
      const conversation = log.conversations.get(query.conversation ?? "");
      const numbers = { number: Number(query.number), knownNumber: Number(query.known) };
      if (!conversation?.attempts[numbers.number - conversation.firstNumber]) response.writeHead(204).end();
      // A rejection means that the page closed the connection.
      else await pipeline(serializeAttempt(conversation, numbers), response).catch(() => {});
    } else {
      response.setHeader("content-type", "text/html; charset=utf-8");
      response.end(renderPage(DASHBOARD_BUNDLE, { title: "Foldback dashboard" }));
    }
  }

  return { token, applyUpdate: (update) => log.applyUpdate(update), handleRequest, close: () => clearInterval(timer) };
}
