import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip, createZstdDecompress } from "node:zlib";
import { detectUtf16 } from "../util/decode-text.ts";
import { describeSystemError } from "../util/describe-system-error.ts";
import { InputError } from "../util/errors.ts";
import { getHeapUsage } from "./get-heap-usage.ts";

const CHUNK_BYTES = 256 * 1024;
const MAX_BYTES = 1e9;
const SIGNATURE_BYTES = 4;
const GZIP_FIRST_BYTE = 0x1f;
const ZSTD_MAGIC_NUMBER = "28b52ffd";

/** Yields the content of the file at `path`, or of standard input for `-`. Gzip, zstd and UTF-16 are decoded. */
export async function* readBytes(path: string, onProgress?: (byteCount: number) => void): AsyncGenerator<Buffer> {
  let byteCount = 0;
  try {
    const stream = path === "-" ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
    for await (const chunk of transcodeToUtf8(decompressChunks(stream))) {
      byteCount += chunk.length;
      checkInputSize(byteCount);
      onProgress?.(byteCount);
      yield chunk;
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`It cannot be read: ${describeSystemError(error as Error)}.`, { cause: error });
  }
}

/** Processing a file takes up to four times its size in memory, and heap exhaustion crashes the process. */
function checkInputSize(byteCount: number): void {
  if (byteCount > MAX_BYTES) throw new InputError("It exceeds the size limit of 1 GB.");
  const { limitBytes: heap, usedBytes: used } = getHeapUsage();
  if (byteCount > heap / 4 && used > heap / 2) {
    throw new InputError("It is too large for Node's heap. Raise that with NODE_OPTIONS=--max-old-space-size=8192.");
  }
}

async function* transcodeToUtf8(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const [signature, chunks] = await peekSignature(source);
  const encoding = detectUtf16(signature);
  if (!encoding) return yield* chunks;
  const decoder = new TextDecoder(encoding);
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

/** Returns the first `SIGNATURE_BYTES` or more of `source`, which a pipe may split, and all of its chunks. */
async function peekSignature(source: AsyncIterable<Buffer>): Promise<[Buffer, AsyncIterable<Buffer>]> {
  const iterator = source[Symbol.asyncIterator]();
  let signature: Buffer = Buffer.alloc(0);
  while (signature.length < SIGNATURE_BYTES) {
    const { done, value } = await iterator.next();
    if (done) break;
    signature = Buffer.concat([signature, value]);
  }
  async function* iterateChunks(): AsyncGenerator<Buffer> {
    try {
      yield signature;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return [signature, iterateChunks()];
}

async function* decompressChunks(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const [signature, chunks] = await peekSignature(source);
  const isZstd = signature.toString("hex", 0, SIGNATURE_BYTES) === ZSTD_MAGIC_NUMBER;
  if (!isZstd && signature[0] !== GZIP_FIRST_BYTE) return yield* chunks;
  const decompressor = (isZstd ? createZstdDecompress : createGunzip)({ chunkSize: CHUNK_BYTES });
  try {
    // The callback is empty because an error in any stage is thrown to the consumer of the last stream.
    yield* pipeline(chunks, decompressor, () => {});
  } catch (cause) {
    const { code = "", message } = cause as NodeJS.ErrnoException;
    if (!/^Z(?:STD)?_/.test(code)) throw cause;
    throw new InputError(`It cannot be read: corrupt ${isZstd ? "zstd" : "gzip"} data (${message}).`, { cause });
  }
}
