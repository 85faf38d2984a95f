import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import { createJsonClipper } from "./create-json-clipper.ts";
import { type Clipper, createLineClipper } from "./create-line-clipper.ts";
import type { ContentType } from "./find-key-lines.ts";
import { isValidJson } from "./is-valid-json.ts";

/** The longest header or trailer that a harness adds to a tool's JSON, such as an exit code or a reminder. */
const MAX_ENVELOPE_LENGTH = 600;
const JSON_START = /^[ \t]{0,8}(?:\{\s{0,200}["}]|\[\s{0,200}[[\]{"\dtfn-])/m;
const JSON_END = /[\]}](?=[ \t]{0,8}$)/gm;
const MAX_JSON_END_CANDIDATES = 2;

/** Removes the middle of `line`. A number at either cut is removed whole, as its fragment reads as another number. */
function truncateLine(line: string, maxLength: number): string {
  if (line.length <= maxLength) return line;
  const isInsideNumber = (offset: number): boolean => /^[\d.]{2}$/.test(line.slice(offset - 1, offset + 1));
  let headEnd = Math.ceil(maxLength * 0.6);
  let tailStart = line.length - Math.floor(maxLength * 0.4);
  for (let step = 0; step < 40 && isInsideNumber(headEnd); step++) headEnd--;
  for (let step = 0; step < 40 && isInsideNumber(tailStart); step++) tailStart++;
  return `${line.slice(0, headEnd)} … ${line.slice(tailStart)}`.toWellFormed();
}

/** Adapts a clip that takes little time. */
export function toClipper(clip: (maxLength: number) => string): Clipper {
  return function* clipToLength(maxLength) {
    yield;
    return clip(maxLength);
  };
}

function* createStringClipper(text: string): Interruptible<Clipper> {
  return (
    (yield* findJsonClipper(text)) ??
    (text.includes("\n")
      ? yield* createTextClipper(text, "log")
      : toClipper((maxLength) => truncateLine(text, maxLength)))
  );
}

/** Undefined unless `text` is one JSON object or array, with at most a short header and trailer. */
export function* findJsonClipper(text: string): Interruptible<Clipper | undefined> {
  const startOffset = text.slice(0, MAX_ENVELOPE_LENGTH).search(JSON_START);
  if (startOffset < 0) return undefined;
  const trailerOffset = Math.max(startOffset, text.length - MAX_ENVELOPE_LENGTH);
  const endMatches = [...text.slice(trailerOffset).matchAll(JSON_END)].slice(-MAX_JSON_END_CANDIDATES);
  for (const { index } of endMatches.reverse()) {
    const endOffset = trailerOffset + index + 1;
    const json = text.slice(startOffset, endOffset).trim();
    if (json.length < text.length / 2 || !(yield* isValidJson(json))) continue;
    const [header, trailer] = [text.slice(0, startOffset), text.slice(endOffset).trimEnd()];
    const clipJson = createJsonClipper(json, createStringClipper);
    return function* clipEnvelope(maxLength) {
      return header + (yield* clipJson(maxLength - header.length - trailer.length)) + trailer;
    };
  }
  return undefined;
}

/** Clips by line. An overlong line of JSON Lines remains valid JSON. */
export function createTextClipper(text: string, contentType: ContentType): Interruptible<Clipper> {
  const jsonClipperCache = new Map<string, Clipper | undefined>();
  return createLineClipper(text, contentType, function* clipLine(line, maxLength) {
    if (contentType !== "file" && !jsonClipperCache.has(line)) jsonClipperCache.set(line, yield* findJsonClipper(line));
    const clipJson = jsonClipperCache.get(line);
    return clipJson ? yield* clipJson(maxLength) : truncateLine(line, maxLength);
  });
}
