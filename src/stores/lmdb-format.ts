// Validates an LMDB file (data version 2, 64-bit little-endian) with ordinary reads. LMDB itself trusts the file and
// maps it into memory, so a missing or malformed page ends the process with SIGBUS, SIGSEGV or a failed assertion.
import { fstatSync, readSync } from "node:fs";

/** The magic number, followed by the data version. */
const SIGNATURE = 0x2_beef_c0den;
const META_BYTES = 160;
export const META_PAGE_COUNT = 2;
const PAGE_HEADER_BYTES = 24;
const NODE_HEADER_BYTES = 8;
const TREE_HEADER_BYTES = 48;
const PAGE_TYPE = { branch: 1, leaf: 2, overflow: 4, meta: 8 };
const NODE_TYPE = { inline: 0, overflow: 1, table: 2, duplicatePage: 4, duplicateTree: 6 };
const DUPLICATE_KEYS_FLAG = 4;

/** The message names the file and its defect. */
export class FileFormatError extends Error {}

export interface FileHeader {
  readonly fileBytes: number;
  readonly pageBytes: number;
  /** Can exceed the file's length in a valid file, if the last pages were freed before they were written. */
  readonly pageCount: number;
  readonly transactionId: number;
  readonly freeListTree: Buffer;
  readonly mainTree: Buffer;
}

/** Consecutive pages that a snapshot uses. */
interface PageRange {
  readonly pageNumber: number;
  readonly pageCount: number;
  /** The unused bytes of a leaf page, and their position in the file. */
  readonly gap?: { readonly position: number; readonly data: Buffer };
}

const readInt64 = (buffer: Buffer, offset: number): number =>
  buffer.readUInt32LE(offset) + buffer.readInt32LE(offset + 4) * 2 ** 32;

function readBytes(descriptor: number, position: number, byteCount: number): Buffer {
  const buffer = Buffer.allocUnsafe(byteCount);
  if (readSync(descriptor, buffer, 0, byteCount, position) < byteCount)
    throw new FileFormatError("data.mdb is truncated");
  return buffer;
}

function readMetaPage(descriptor: number, position: number): Omit<FileHeader, "fileBytes"> {
  const page = readBytes(descriptor, position, META_BYTES);
  const pageBytes = page.readUInt32LE(48);
  const pageCount = readInt64(page, 144) + 1;
  const transactionId = readInt64(page, 152);
  const isValid =
    page.readUInt16LE(18) === PAGE_TYPE.meta &&
    page.readBigUInt64LE(24) === SIGNATURE &&
    pageBytes >= 512 &&
    pageBytes <= 2 ** 16 &&
    Number.isInteger(Math.log2(pageBytes)) &&
    (position === 0 || position === pageBytes) &&
    pageCount >= META_PAGE_COUNT &&
    [readInt64(page, 40), pageCount * pageBytes, transactionId].every((value) => value >= 0 && value < 2 ** 46);
  if (!isValid) throw new FileFormatError("data.mdb has no valid LMDB header");
  return { pageBytes, pageCount, transactionId, freeListTree: page.subarray(48), mainTree: page.subarray(96) };
}

/** Reads the newer of the two meta pages. */
export function readFileHeader(descriptor: number): FileHeader {
  const first = readMetaPage(descriptor, 0);
  const second = readMetaPage(descriptor, first.pageBytes);
  return { ...(second.transactionId > first.transactionId ? second : first), fileBytes: fstatSync(descriptor).size };
}

/**
 * Validates and yields the pages of a snapshot, without the subtrees that are unchanged since `sinceTransactionId`. The
 * caller holds a transaction, so that no page is reused.
 */
export function* walkPages(descriptor: number, header: FileHeader, sinceTransactionId = -1): Generator<PageRange> {
  const { fileBytes, pageBytes, pageCount, transactionId, freeListTree, mainTree } = header;
  const visitedPages = new Set<number>();

  function assertValid(condition: boolean): void {
    if (!condition) throw new FileFormatError("data.mdb contains a malformed page");
  }

  function readPage(pageNumber: number, pageType: number, byteCount = pageBytes): Buffer {
    assertValid(pageNumber >= META_PAGE_COUNT && pageNumber < pageCount && !visitedPages.has(pageNumber));
    visitedPages.add(pageNumber);
    const page = readBytes(descriptor, pageNumber * pageBytes, byteCount);
    assertValid(readInt64(page, 0) === pageNumber && page.readUInt16LE(18) === pageType);
    assertValid(page.readBigUInt64LE(8) <= transactionId);
    return page;
  }

  /** `size` is the value's byte count in a leaf, and the low 32 bits of the child's page number in a branch. */
  function parseNodes(page: Buffer): { size: number; type: number; valueOffset: number }[] {
    assertValid(page.length >= PAGE_HEADER_BYTES);
    const [freeStart, freeEnd] = [page.readUInt16LE(20), page.readUInt16LE(22)];
    assertValid(freeStart > 0 && freeStart <= freeEnd && PAGE_HEADER_BYTES + freeEnd <= page.length);
    const nodes = [];
    for (let index = 0; index < freeStart; index += 2) {
      const offset = PAGE_HEADER_BYTES + page.readUInt16LE(PAGE_HEADER_BYTES + index);
      assertValid(offset >= PAGE_HEADER_BYTES + freeEnd && offset + NODE_HEADER_BYTES <= page.length);
      const valueOffset = offset + NODE_HEADER_BYTES + page.readUInt16LE(offset + 6);
      assertValid(valueOffset <= page.length);
      nodes.push({ size: page.readUInt32LE(offset), type: page.readUInt16LE(offset + 4), valueOffset });
    }
    return nodes;
  }

  function validateOverflow(reference: Buffer, valueBytes: number): PageRange & { position: number } {
    assertValid(reference.length >= 24);
    const pageNumber = readInt64(reference, 0);
    const overflowPageCount = readPage(pageNumber, PAGE_TYPE.overflow, PAGE_HEADER_BYTES).readUInt32LE(20);
    assertValid(overflowPageCount === readInt64(reference, 16) && pageNumber + overflowPageCount <= pageCount);
    assertValid(PAGE_HEADER_BYTES + valueBytes <= overflowPageCount * pageBytes);
    const position = pageNumber * pageBytes + PAGE_HEADER_BYTES;
    if (position + valueBytes > fileBytes) throw new FileFormatError("data.mdb is truncated");
    return { pageNumber, pageCount: overflowPageCount, position };
  }

  /** A count, followed by that many page numbers and negated range lengths. */
  function validateFreeList(list: Buffer): void {
    const entryCount = list.length < 8 ? -1 : readInt64(list, 0);
    assertValid(entryCount >= 0 && entryCount * 8 + 8 <= list.length);
    for (let index = 1; index <= entryCount; index++) assertValid(Math.abs(readInt64(list, index * 8)) <= pageCount);
  }

  function* walkLeaf(page: Buffer, tree: Buffer): Generator<PageRange> {
    const allowsDuplicates = (tree.readUInt16LE(4) & DUPLICATE_KEYS_FLAG) !== 0;
    for (const { size, type, valueOffset } of parseNodes(page)) {
      if (type === NODE_TYPE.overflow) {
        const range = validateOverflow(page.subarray(valueOffset), size);
        if (tree === freeListTree) validateFreeList(readBytes(descriptor, range.position, size));
        yield range;
        continue;
      }
      assertValid(valueOffset + size <= page.length);
      if (type === NODE_TYPE.inline && tree !== freeListTree) continue;
      const value = page.subarray(valueOffset, valueOffset + size);
      if (type === NODE_TYPE.inline) validateFreeList(value);
      else if (type === NODE_TYPE.duplicatePage && allowsDuplicates) parseNodes(value);
      else {
        assertValid(
          type === NODE_TYPE.table ? tree === mainTree : type === NODE_TYPE.duplicateTree && allowsDuplicates,
        );
        assertValid(size === TREE_HEADER_BYTES);
        yield* walkTree(value);
      }
    }
  }

  function* walkSubtree(pageNumber: number, depth: number, tree: Buffer): Generator<PageRange> {
    const page = readPage(pageNumber, depth === 1 ? PAGE_TYPE.leaf : PAGE_TYPE.branch);
    if (readInt64(page, 8) <= sinceTransactionId) return;
    if (depth === 1) {
      yield* walkLeaf(page, tree);
      const [start, end] = [PAGE_HEADER_BYTES + page.readUInt16LE(20), PAGE_HEADER_BYTES + page.readUInt16LE(22)];
      const gap = { position: pageNumber * pageBytes + start, data: page.subarray(start, end) };
      yield { pageNumber, pageCount: 1, gap };
    } else {
      for (const node of parseNodes(page)) yield* walkSubtree(node.size + node.type * 2 ** 32, depth - 1, tree);
      yield { pageNumber, pageCount: 1 };
    }
  }

  function* walkTree(tree: Buffer): Generator<PageRange> {
    const rootPageNumber = readInt64(tree, 40);
    if (rootPageNumber !== -1) yield* walkSubtree(rootPageNumber, tree.readUInt16LE(6), tree);
  }

  yield* walkTree(freeListTree);
  yield* walkTree(mainTree);
}

/** Validates the structure of every reachable page. The caller holds a read transaction. */
export function validatePages(descriptor: number): void {
  for (const _ of walkPages(descriptor, readFileHeader(descriptor)));
}
