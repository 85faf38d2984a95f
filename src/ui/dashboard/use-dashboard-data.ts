import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { DisplayMessage, RequestDetail } from "../view-data.ts";
import type { AttemptResponse, DashboardState } from "./dashboard-data.ts";

const POLL_INTERVAL_MS = 1_000;
const MISSING_MESSAGE: DisplayMessage = {
  role: "unknown",
  parts: [{ text: "This message is not in the dashboard's memory." }],
  tokenCount: 0,
};

/** Returns undefined for status 204. The page's own query has the token. */
async function fetchData<Data>(
  parameters: Record<string, string | number | undefined>,
  signal: AbortSignal,
): Promise<Data | undefined> {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(parameters)) if (value !== undefined) query.set(name, String(value));
  const response = await fetch(`?${query}`, { signal });
  if (!response.ok) throw new Error(`The proxy returned status ${response.status}.`);
  return response.status === 204 ? undefined : response.json();
}

/** Polls the proxy. After a failure the last state remains. */
export function useDashboardState(conversation: string | undefined): { state?: DashboardState; isConnected: boolean } {
  const [state, setState] = useState<DashboardState>();
  const [isConnected, setConnected] = useState(true);
  // Unlike `useEffect`, this does not wait for a paint, so the transfer overlaps with it.
  useLayoutEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    async function pollState(version?: number): Promise<void> {
      let newState: DashboardState | undefined;
      try {
        newState = await fetchData({ data: "state", conversation, version }, signal);
        if (newState) setState(newState);
        setConnected(true);
      } catch {
        if (signal.aborted) return;
        setConnected(false);
      }
      setTimeout(pollState, POLL_INTERVAL_MS, newState?.version ?? version);
    }
    pollState();
    return () => controller.abort();
  }, [conversation]);
  return { state, isConnected };
}

export interface LoadedAttempt {
  readonly number: number;
  readonly detail: Omit<RequestDetail, "tokenScale">;
  readonly messagesByHash: ReadonlyMap<string, DisplayMessage>;
  readonly isComplete: boolean;
}

function resolveMessages(number: number, response: AttemptResponse, known: LoadedAttempt | undefined): LoadedAttempt {
  const messagesByHash = new Map<string, DisplayMessage>();
  function getMessage(hash = ""): DisplayMessage {
    const message = response.messages[hash] ?? known?.messagesByHash.get(hash) ?? MISSING_MESSAGE;
    messagesByHash.set(hash, message);
    return message;
  }
  const { fields, history, numbers, rows } = response.detail;
  const detail = {
    numbers,
    fields: getMessage(fields),
    history: history.map((hash) => getMessage(hash)),
    rows: rows.map((row) => ({ ...row, message: getMessage(row.message) })),
  };
  return { number, detail, messagesByHash, isComplete: ![...messagesByHash.values()].includes(MISSING_MESSAGE) };
}

/**
 * Loads an attempt, and returns the previous one until then. Only the messages that the previous one lacks are
 * transferred. A transfer is never aborted for another `number`, because an agent may send requests faster than a long
 * history loads. An attempt that failed to load, or whose messages had not all arrived, is loaded again when `version`
 * changes.
 */
export function useAttempt(conversation: string, number: number, version: number): LoadedAttempt | undefined {
  const [finished, setFinished] = useState<{ key: string; attempt: LoadedAttempt | undefined }>();
  const activeLoad = useRef<AbortController>(undefined);
  useEffect(() => () => activeLoad.current?.abort(), []);
  useLayoutEffect(() => {
    const key = `${number} ${version}`;
    const known = finished?.attempt?.isComplete ? finished.attempt : undefined;
    if (activeLoad.current || known?.number === number || finished?.key === key) return;
    activeLoad.current = new AbortController();
    const parameters = { data: "attempt", conversation, number, known: known?.number };
    fetchData<AttemptResponse>(parameters, activeLoad.current.signal)
      .then((response) => response && resolveMessages(number, response, known))
      // The poll reports a lost connection.
      .catch(() => finished?.attempt)
      .then((attempt) => {
        activeLoad.current = undefined;
        setFinished({ key, attempt });
      });
  });
  return finished?.attempt;
}
