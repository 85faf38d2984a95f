import type { Compactor, PrepareOptions, Result } from "../compactor/compactor.ts";
import type { Report } from "../compactor/report.ts";
import type { Usage } from "../messages/message.ts";
import { isCataloguedProvider } from "../providers/catalogue/catalogue.ts";
import { tryRecover } from "./send-with-recovery.ts";
import { createTruncationDetector } from "./truncation-detector.ts";

/** Receives the inferred window of a server that truncates its input. Resolves to false if it must not be applied. */
export type TruncationListener = (window: number, report: Report) => boolean | Promise<boolean>;

interface TruncationOptions extends Pick<PrepareOptions, "scope" | "baseUrl" | "model"> {
  readonly compactor: Compactor;
  readonly onTruncation?: TruncationListener | undefined;
}

const detectors = new WeakMap<Compactor, ReturnType<typeof createTruncationDetector>>();

function logTruncation(window: number, { model }: Report): boolean {
  console.warn(`Foldback: the server of model "${model}" drops input above ${window} tokens, which is now the window.`);
  return true;
}

/** Lowers the window if `usage` shows that the server dropped input, and returns whether it did drop any. */
export async function handleTruncation(
  usage: Usage,
  result: Result<unknown>,
  { compactor, scope, baseUrl, model, onTruncation = logTruncation }: TruncationOptions,
): Promise<boolean> {
  const { report, request } = result;
  // A provider's own API rejects an oversized request. A framework does not name its server.
  const mayTruncate = baseUrl === undefined ? report.windowSource === "guess" : !isCataloguedProvider(baseUrl, model);
  if (!mayTruncate) return false;
  const detectTruncation = detectors.getOrInsertComputed(compactor, createTruncationDetector);
  const key = JSON.stringify([scope, baseUrl, model]);
  const limit = detectTruncation({ key, request, report, reportedTokenCount: usage.inputTokens });
  if (limit !== undefined && (await onTruncation(limit, report))) await tryRecover(result, { kind: "tokens", limit });
  return limit !== undefined;
}
