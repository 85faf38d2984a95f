// LMDB never overwrites deleted data: it stays in free pages, and in the unused middle of pages that are in use.
import { readSync, writeSync } from "node:fs";
import { open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";
import type { LockedRoot } from "./disk-root.ts";
import { type FileHeader, META_PAGE_COUNT, readFileHeader, walkPages } from "./lmdb-format.ts";

const BYTES_PER_TRANSACTION = 4_000_000;
const READER_TIMEOUT_MS = 30_000;
const READER_POLL_INTERVAL_MS = 5;
/** The maximum page size. */
const ZEROS = Buffer.alloc(2 ** 16);

function isZeroFilled(data: Buffer): boolean {
  return data.equals(ZEROS.subarray(0, data.length));
}

/** `task` sees the newest commit, and no transaction of any process can write to the file until it returns. */
function runWithWriteLock<Value>({ root, lock }: LockedRoot, task: () => Value): Promise<Value> {
  return lock.runUnbatched(() => root.childTransaction(task));
}

/** Each row of `readerList` ends with the id of the reader's snapshot, or with "-" if it has none. */
function hasOlderReader({ root }: LockedRoot, transactionId: number): boolean {
  root.resetReadTxn();
  root.readerCheck();
  return (root.readerList().match(/\d+$/gm) ?? []).some((snapshotId) => Number(snapshotId) < transactionId);
}

/** Wipes the gaps of one snapshot's pages. `isUsed` has a 1 for each of those pages. */
async function wipeGaps(database: LockedRoot, descriptor: number): Promise<{ header: FileHeader; isUsed: Uint8Array }> {
  const yieldIfDue = createEventLoopYielder();
  // While this transaction is open, no page of its snapshot or of a later one is reused.
  const transaction = database.root.useReadTransaction();
  try {
    const header = await runWithWriteLock(database, () => readFileHeader(descriptor));
    const isUsed = new Uint8Array(Math.floor(header.fileBytes / header.pageBytes)).fill(1, 0, META_PAGE_COUNT);
    for (const { pageNumber, pageCount, gap } of walkPages(descriptor, header)) {
      isUsed.fill(1, pageNumber, pageNumber + pageCount);
      if (gap && !isZeroFilled(gap.data)) writeSync(descriptor, ZEROS, 0, gap.data.length, gap.position);
      await yieldIfDue();
    }
    return { header, isUsed };
  } finally {
    transaction.done();
    database.root.resetReadTxn();
  }
}

async function findNonZeroFreePages(descriptor: number, pageBytes: number, isUsed: Uint8Array): Promise<number[]> {
  const yieldIfDue = createEventLoopYielder();
  const page = Buffer.alloc(pageBytes);
  const pageNumbers: number[] = [];
  for (let pageNumber = isUsed.indexOf(0); pageNumber >= 0; pageNumber = isUsed.indexOf(0, pageNumber + 1)) {
    readSync(descriptor, page, 0, pageBytes, pageNumber * pageBytes);
    if (!isZeroFilled(page)) pageNumbers.push(pageNumber);
    await yieldIfDue();
  }
  return pageNumbers;
}

/** Overwrites with zeros all that was deleted before the call. Other processes can read and write meanwhile. */
export async function wipeUnusedSpace(database: LockedRoot, dataPath: string): Promise<void> {
  await using file = await open(dataPath, "r+");
  const { header, isUsed } = await wipeGaps(database, file.fd);
  const { pageBytes } = header;
  const pendingPages = await findNonZeroFreePages(file.fd, pageBytes, isUsed);
  let walkedTransactionId = header.transactionId;

  /** Requires the write lock. Returns false if a reader of an older snapshot may still use a free page. */
  function wipeNextPages(): boolean {
    const newestHeader = readFileHeader(file.fd);
    if (hasOlderReader(database, newestHeader.transactionId)) return false;
    // A page that was reused since the last walk has been overwritten, and may be in use.
    for (const { pageNumber, pageCount } of walkPages(file.fd, newestHeader, walkedTransactionId))
      isUsed.fill(1, pageNumber, pageNumber + pageCount);
    walkedTransactionId = newestHeader.transactionId;
    for (const pageNumber of pendingPages.splice(-Math.ceil(BYTES_PER_TRANSACTION / pageBytes)))
      if (!isUsed[pageNumber]) writeSync(file.fd, ZEROS, 0, pageBytes, pageNumber * pageBytes);
    return true;
  }

  while (pendingPages.length > 0) {
    const deadlineMs = performance.now() + READER_TIMEOUT_MS;
    while (!(await runWithWriteLock(database, wipeNextPages))) {
      if (performance.now() > deadlineMs)
        throw new Error(
          `deleted data cannot be wiped, because a process has been reading it for ${READER_TIMEOUT_MS} ms. Resume or stop that process, and delete again.`,
        );
      await sleep(READER_POLL_INTERVAL_MS);
    }
  }
  await file.datasync();
}
