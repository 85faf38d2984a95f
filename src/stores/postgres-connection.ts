import { Pool, type PoolClient, type QueryResult } from "pg";
import { getErrorMessage, OptionsError } from "../util/errors.ts";
import { raceWithSignal } from "../util/race-with-signal.ts";

export interface PostgresConnectionOptions {
  /** `postgres://` or `postgresql://`. The store opens a pool, and closes it. */
  readonly url?: string;
  /** A pool that the caller owns. The store does not close it. */
  readonly pool?: Pool;
  /** The timeout for each statement, including the wait for a connection. The default is 5 seconds. */
  readonly timeoutMs?: number;
}

export interface PostgresConnection {
  /** The host and the port, and never the credentials. */
  readonly address: string;
  /** Runs `sql` as one transaction with no session state, as a transaction pooler requires. `sql` must be idempotent. */
  runQuery(sql: string, parameters?: unknown[]): Promise<QueryResult>;
  close(): Promise<void>;
}

const MAX_ATTEMPTS = 3;
const MAX_TIMEOUT_MS = 2 ** 30;
/** After a timeout, each call waits this long for the server to answer a probe, instead of a whole timeout. */
const PROBE_WAIT_MS = 100;
/** A timeout counts timer ticks, so that this process's own blocked event loop is not taken for a slow server. */
const TICKS_PER_TIMEOUT = 20;
/** A large write extends its timeout at this rate. */
const MIN_BYTES_PER_MS = 5000;
/** A lost connection, a terminated backend, a serialization failure or a deadlock. */
const TRANSIENT_ERROR_CODE = /^(?:ECONNRESET|EPIPE|08...|57P0[12]|40001|40P01)$/;
const STATEMENT_TIMEOUT_CODE = "57014";

class TimeoutError extends Error {}

export function getErrorCode(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code ?? "");
}

/** pg accepts credentials with no host, as in `postgres://user@/database?host=/run/postgresql`. */
function parseUrl(url: string): URL | null {
  return URL.parse(url.replace("@/", "@localhost/"));
}

function createPool(url: string | undefined, timeoutMs: number): Pool {
  // With an unencoded "/", "?" or "#", a part of the password would be parsed as the host, which errors show.
  if (typeof url !== "string" || !/^postgres(?:ql)?:\/\/[^/?#]*(?:[/?][^@#]*)?$/.test(url) || !parseUrl(url)) {
    throw new OptionsError(
      "A Postgres store needs a pool, or a URL such as postgres://user:password@host:5432/database " +
        "with any special characters of the password percent-encoded.",
    );
  }
  return new Pool({
    connectionString: url,
    // This only frees the slot of an abandoned connection attempt.
    connectionTimeoutMillis: Math.min(4 * timeoutMs, MAX_TIMEOUT_MS),
    fallback_application_name: "foldback",
    keepAlive: true,
    allowExitOnIdle: true,
  });
}

function getAddress({ options: { connectionString = "", host = "localhost", port = 5432 } }: Pool): string {
  const url = parseUrl(connectionString);
  return url?.host && !`${url.pathname}${url.search}${url.hash}`.includes("@") ? url.host : `${host}:${port}`;
}

/** The server's authentication errors name the user, and Node's AggregateError has no message. */
export function describePostgresError(error: unknown): string {
  const [code, message] = [getErrorCode(error), getErrorMessage(error)];
  return code.startsWith("28") ? `authentication failed (${code}).` : message || code;
}

function ignoreError(): void {}

/** `probeSql` blocks whenever the store's statements would. */
export function connectToPostgres(options: PostgresConnectionOptions, probeSql: string): PostgresConnection {
  const { url, pool: externalPool, timeoutMs = 5000 } = options;
  if (!(timeoutMs > 0 && timeoutMs < MAX_TIMEOUT_MS))
    throw new OptionsError(`timeoutMs must be a positive number below 2^30; received ${timeoutMs}.`);
  if (externalPool && typeof externalPool.totalCount !== "number")
    throw new OptionsError("pool must be a pg Pool. A single Client cannot reconnect.");
  const pool = externalPool ?? createPool(url, timeoutMs);
  // Without a listener, an idle connection that the server closes would end the process.
  pool.on("error", ignoreError);
  const timeoutError = new TimeoutError(`no response within ${timeoutMs} ms`);
  let isStalled = false;
  let probe: Promise<void> | undefined;

  async function runAttempt(sql: string, parameters: unknown[] = []): Promise<QueryResult> {
    const byteCount = parameters.reduce<number>((sum, value) => sum + (Buffer.isBuffer(value) ? value.length : 0), 0);
    const controller = new AbortController();
    const intervalMs = (timeoutMs + byteCount / MIN_BYTES_PER_MS) / TICKS_PER_TIMEOUT;
    let tickCount = 0;
    const timer = setInterval(() => ++tickCount >= TICKS_PER_TIMEOUT && controller.abort(timeoutError), intervalMs);
    const connecting = Promise.try(() => pool.connect());
    let client: PoolClient | undefined;
    let isReusable = false;
    try {
      client = (await raceWithSignal(connecting, controller.signal)).on("error", ignoreError);
      const result = await raceWithSignal(client.query(sql, parameters), controller.signal);
      isReusable = true;
      return result;
    } finally {
      clearInterval(timer);
      if (client) client.off("error", ignoreError).release(!isReusable);
      else connecting.then((lateClient) => lateClient.release(), ignoreError);
    }
  }

  /** The server cancels a blocked probe, so that probes do not accumulate behind a lock. */
  async function runProbe(): Promise<void> {
    isStalled = await runAttempt(`SET LOCAL statement_timeout = ${Math.ceil(timeoutMs)}; ${probeSql}`).then(
      () => false,
      (error: unknown) => error === timeoutError || getErrorCode(error) === STATEMENT_TIMEOUT_CODE,
    );
    probe = undefined;
  }

  async function runQuery(sql: string, parameters?: unknown[]): Promise<QueryResult> {
    if (isStalled) {
      probe ??= runProbe();
      await raceWithSignal(probe, AbortSignal.timeout(PROBE_WAIT_MS)).catch(ignoreError);
      if (isStalled) throw timeoutError;
    }
    for (let attempt = 1; ; attempt++) {
      try {
        return await runAttempt(sql, parameters);
      } catch (error) {
        isStalled ||= error === timeoutError;
        const isTransient =
          TRANSIENT_ERROR_CODE.test(getErrorCode(error)) ||
          getErrorMessage(error) === "Connection terminated unexpectedly";
        if (!isTransient || isStalled || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  return {
    address: getAddress(pool),
    runQuery,
    async close(): Promise<void> {
      if (externalPool) pool.off("error", ignoreError);
      else await pool.end();
    },
  };
}
