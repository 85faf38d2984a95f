import { closeSync, mkdirSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { LOCK_FILE_NAME } from "./disk-lock.ts";
import { type LockedRoot, openLockedRoot } from "./disk-root.ts";
import { wipeUnusedSpace } from "./disk-wipe.ts";
import { FileFormatError, readFileHeader, validatePages } from "./lmdb-format.ts";

const MAX_READERS = 1000;
const MIN_FILE_BYTES = 8192;
const CREATION_TIMEOUT_MS = 1000;
const CREATION_POLL_INTERVAL_MS = 5;
/** lmdb-format.ts describes the file's layout on these architectures only. */
const CAN_VALIDATE = process.arch === "x64" || process.arch === "arm64";

export interface Environment extends LockedRoot {
  /** Throws if the file was truncated or its header overwritten since it was opened. Call it before using `root`. */
  validateFile(): void;
  /** Overwrites deleted data with zeros. `close` waits for it. */
  wipe(): Promise<void>;
}

/** A process that creates a store writes the header after it creates the file, so a new, short file is polled. */
function validateHeader(dataPath: string): void {
  const stats = statSync(dataPath, { throwIfNoEntry: false });
  if (!stats) return;
  const deadlineMs = Math.min(Date.now(), stats.mtimeMs) + CREATION_TIMEOUT_MS;
  while (statSync(dataPath).size < MIN_FILE_BYTES && Date.now() < deadlineMs)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, CREATION_POLL_INTERVAL_MS);
  const descriptor = openSync(dataPath, "r");
  try {
    readFileHeader(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Opens LMDB in `directory`. `isReopening` skips the scan of all pages, whose duration grows with the store. */
export function openEnvironment(directory: string, isReopening: boolean): Environment {
  const dataPath = join(directory, "data.mdb");
  if (statSync(directory, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new Error("the path is not a directory. Specify a directory, or move the file.");
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  for (const name of ["data.mdb", "lock.mdb", LOCK_FILE_NAME]) {
    const stats = statSync(join(directory, name), { throwIfNoEntry: false });
    if (stats && !stats.isFile()) throw new FileFormatError(`${name} is not a regular file`);
  }
  if (CAN_VALIDATE) validateHeader(dataPath);
  const options = {
    path: directory,
    noSubdir: false,
    permissionsMode: 0o600,
    maxReaders: MAX_READERS,
    // If either is enabled, a full disk leaves promises inside lmdb unhandled or unsettled.
    overlappingSync: false,
    eventTurnBatching: false,
  };
  const database = openLockedRoot(directory, options);
  const { root, lock } = database;
  const descriptor = openSync(dataPath, "r");
  let closing: Promise<void> | undefined;
  let needsScan = !isReopening;
  let scannedSize = "";
  let lastWipe: Promise<void> | undefined;

  function validateFile(): void {
    if (closing) throw new Error("it is closed.");
    if (!CAN_VALIDATE) return;
    const { fileBytes, pageBytes, pageCount } = readFileHeader(descriptor);
    const size = `${fileBytes}/${pageCount}`;
    if (!needsScan && (fileBytes >= pageCount * pageBytes || size === scannedSize)) return;
    const transaction = root.useReadTransaction();
    try {
      validatePages(descriptor);
    } finally {
      transaction.done();
    }
    needsScan = false;
    scannedSize = size;
  }

  async function wipe(): Promise<void> {
    validateFile();
    if (!CAN_VALIDATE) return;
    const wiping = Promise.resolve(lastWipe).then(() => wipeUnusedSpace(database, dataPath));
    lastWipe = wiping.catch(() => {});
    return wiping;
  }

  function close(): Promise<void> {
    closing ??= (lastWipe?.then(database.close) ?? database.close()).finally(() => closeSync(descriptor));
    return closing;
  }

  return { root, lock, validateFile, wipe, close };
}
