import { open, type RootDatabase, type RootDatabaseOptionsWithPath } from "lmdb";
import { type FileLock, getLockId, openFileLock } from "./disk-lock.ts";

interface SharedLock {
  readonly lock: FileLock;
  /** The stores that use `lock`. */
  referenceCount: number;
  /** The roots whose native environment is open. */
  openRootCount: number;
}

/** One lock per directory and thread: a synchronous open cannot wait for a write that needs its own event loop. */
const sharedLocks = new Map<string, SharedLock>();

export interface LockedRoot {
  readonly root: RootDatabase;
  /** Every write transaction must run under this lock, in shared mode. */
  readonly lock: Omit<FileLock, "close">;
  close(): Promise<void>;
}

/**
 * Opens LMDB while no other process commits or closes it. In lmdb 3.5, `mdb_env_open2` overwrites the shared transaction
 * id without the write lock, which discards a concurrent commit, and the last close destroys the mutexes that a concurrent
 * open then uses.
 */
export function openLockedRoot(directory: string, options: RootDatabaseOptionsWithPath): LockedRoot {
  const id = getLockId(directory);
  const shared = sharedLocks.getOrInsertComputed(id, () => ({
    lock: openFileLock(directory),
    referenceCount: 0,
    openRootCount: 0,
  }));
  const { lock } = shared;

  function removeReference(): void {
    if (--shared.referenceCount > 0) return;
    sharedLocks.delete(id);
    lock.close();
  }

  shared.referenceCount++;
  try {
    // lmdb reuses a native environment that is open in this process, and does not overwrite the transaction id.
    const root = lock.runSync(shared.openRootCount > 0 ? "shared" : "exclusive", () => open(options));
    shared.openRootCount++;
    // The callback, which lmdb's types omit, runs in the same tick as the native close.
    const closeRoot: (onClose: () => void) => Promise<void> = root.close.bind(root);
    return {
      root,
      lock,
      close: () => lock.runShared(() => closeRoot(() => shared.openRootCount--)).then(removeReference),
    };
  } catch (error) {
    removeReference();
    throw error;
  }
}
