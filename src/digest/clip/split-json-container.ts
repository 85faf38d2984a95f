import { type Interruptible, SLICE_LENGTH } from "../../util/yield-to-event-loop.ts";

/** Returns the offset of the quote that closes the string that opens at `startOffset`, or else the length. */
function findStringEnd(json: string, startOffset: number): number {
  for (let offset = json.indexOf('"', startOffset + 1); ; offset = json.indexOf('"', offset + 1)) {
    if (offset < 0) return json.length;
    let backslashCount = 0;
    while (json[offset - backslashCount - 1] === "\\") backslashCount++;
    if (backslashCount % 2 === 0) return offset;
  }
}

/** `member` is the source text of a `"key": value`. */
export function splitField(member: string): { key: string; value: string } {
  const keyEnd = findStringEnd(member, 0) + 1;
  return { key: member.slice(0, keyEnd), value: member.slice(member.indexOf(":", keyEnd) + 1).trimStart() };
}

/** Returns the source text of each item of a JSON array, or of each `"key": value` of an object, up to `maxCount`. */
export function* splitJsonContainer(json: string, maxCount = Infinity): Interruptible<string[]> {
  const members: string[] = [];
  let depth = 0;
  let startOffset = 1;
  let pauseOffset = SLICE_LENGTH;
  for (let offset = 1; offset < json.length - 1; offset++) {
    if (offset > pauseOffset) {
      pauseOffset = offset + SLICE_LENGTH;
      yield;
    }
    const character = json[offset];
    if (character === '"') offset = findStringEnd(json, offset);
    else if (character === "{" || character === "[") depth++;
    else if (character === "}" || character === "]") depth--;
    else if (character === "," && depth === 0) {
      if (members.push(json.slice(startOffset, offset).trim()) === maxCount) return members;
      startOffset = offset + 1;
    }
  }
  const lastMember = json.slice(startOffset, -1).trim();
  if (lastMember) members.push(lastMember);
  return members;
}
