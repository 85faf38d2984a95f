import { closeSync, existsSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";

export const LOCK_FILE_NAME = "open.lock";
const LOCK_TIMEOUT_MS = 30_000;
const LOCK_POLL_INTERVAL_MS = 1;
const SQLITE_BUSY = 5;
const LOCK_STATEMENTS = {
  // A deferred transaction acquires the shared lock at its first read.
  shared: "BEGIN; PRAGMA schema_version",
  // The default journal mode would create a journal file.
  exclusive: "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE",
};

type LockMode = keyof typeof LOCK_STATEMENTS;

/**
 * A readers-writer lock across processes, which the OS releases when a process ends. Node.js has no file lock API, so it
 * is the lock of an empty SQLite database. A pending exclusive request takes priority over new shared requests.
 */
export interface FileLock {
  /** Blocks the thread until the lock is acquired. An exclusive call ends the shared lock of a running batch. */
  runSync<Value>(mode: LockMode, task: () => Value): Value;
  /** Runs `task` under the shared lock without blocking the thread, and settles after the lock is released. */
  runShared<Value>(task: () => Promise<Value>): Promise<Value>;
  /** Like `runShared`, but no other task of this thread runs at the same time, so none shares its LMDB transaction. */
  runUnbatched<Value>(task: () => Promise<Value>): Promise<Value>;
  close(): void;
}

/** Creates the lock file if it is missing. The id is the same for every path of `directory`. */
export function getLockId(directory: string): string {
  const path = join(directory, LOCK_FILE_NAME);
  // Closing any descriptor of a file releases the process's POSIX locks on it, so an existing file is not opened here.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
  const { dev, ino } = statSync(path, { bigint: true });
  return `${dev}:${ino}`;
}

function buildTimeoutError(): Error {
  return new Error(
    `another process has held ${LOCK_FILE_NAME} for ${LOCK_TIMEOUT_MS} ms. Resume or stop that process.`,
  );
}

export function openFileLock(directory: string): FileLock {
  const database = new DatabaseSync(join(directory, LOCK_FILE_NAME));
  let lastBatch: Promise<unknown> = Promise.resolve();
  let nextBatch: { readonly tasks: (() => Promise<unknown>)[]; readonly completion: Promise<void> } | undefined;

  function releaseLock(): void {
    if (database.isTransaction) database.exec("ROLLBACK");
  }

  function tryAcquireLock(mode: LockMode, timeoutMs: number): boolean {
    try {
      database.exec(`PRAGMA busy_timeout = ${timeoutMs}; ${LOCK_STATEMENTS[mode]}`);
      return true;
    } catch (error) {
      releaseLock();
      if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return false;
      throw new Error(`cannot lock ${LOCK_FILE_NAME}: ${(error as Error).message}`);
    }
  }

  /** The lock is released between batches, so overlapping tasks cannot starve an exclusive request. */
  async function runBatch(tasks: readonly (() => Promise<unknown>)[]): Promise<void> {
    const deadlineMs = performance.now() + LOCK_TIMEOUT_MS;
    try {
      while (!tryAcquireLock("shared", 0)) {
        if (performance.now() > deadlineMs) throw buildTimeoutError();
        await sleep(LOCK_POLL_INTERVAL_MS);
      }
    } finally {
      nextBatch = undefined;
    }
    await Promise.allSettled(tasks.map((task) => task()));
    releaseLock();
  }

  async function runShared<Value>(task: () => Promise<Value>): Promise<Value> {
    if (!nextBatch) {
      const tasks: (() => Promise<unknown>)[] = [];
      nextBatch = { tasks, completion: lastBatch.then(() => runBatch(tasks)) };
      lastBatch = nextBatch.completion.catch(() => {});
    }
    const { promise, resolve } = Promise.withResolvers<Value>();
    nextBatch.tasks.push(() => {
      resolve(Promise.try(task));
      return promise;
    });
    await nextBatch.completion;
    return promise;
  }

  return {
    runSync<Value>(mode: LockMode, task: () => Value): Value {
      if (mode === "shared" && database.isTransaction) return task();
      releaseLock();
      if (!tryAcquireLock(mode, LOCK_TIMEOUT_MS)) throw buildTimeoutError();
      try {
        return task();
      } finally {
        releaseLock();
      }
    },
    runShared,
    runUnbatched<Value>(task: () => Promise<Value>): Promise<Value> {
      nextBatch = undefined;
      const promise = runShared(task);
      nextBatch = undefined;
      return promise;
    },
    close: () => database.close(),
  };
}
