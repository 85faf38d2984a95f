import { tryParseJson } from "../../util/json.ts";
import { type Interruptible, SLICE_LENGTH } from "../../util/yield-to-event-loop.ts";
import { splitField, splitJsonContainer } from "./split-json-container.ts";

/** A clip shows nothing below this depth, so nothing there is validated. */
export const MAX_DEPTH = 24;
const BATCH_SIZE = 128;
const MAX_BATCHED_LENGTH = SLICE_LENGTH / BATCH_SIZE;
/** A valid key. It is emptied, because V8 interns each distinct key in a table whose growth blocks the event loop. */
const PLAIN_KEY = /^"[^"\\\p{Cc}]*"/u;

/**
 * `json` has no surrounding whitespace. A large container is parsed a batch of members at a time, because building its value
 * blocks the event loop, takes much memory, and takes more than linear time for an object of many keys.
 */
export function* isValidJson(json: string, depth = 0): Interruptible<boolean> {
  const brackets = `${json[0]}${json.at(-1)}`;
  if (json.length <= SLICE_LENGTH || json[0] === '"') return tryParseJson(json) !== undefined;
  if (brackets !== "[]" && brackets !== "{}") return false;
  if (depth > MAX_DEPTH) return true;
  const members = yield* splitJsonContainer(json);
  let batch: string[] = [];
  for (const [index, member] of members.entries()) {
    if (member.length <= MAX_BATCHED_LENGTH) batch.push(member.replace(PLAIN_KEY, '""'));
    else {
      const value = brackets === "{}" ? splitField(member).value : member;
      if (!(yield* isValidJson(value, depth + 1))) return false;
      batch.push(`${member.slice(0, member.length - value.length)}0`);
      yield;
    }
    if (batch.length < BATCH_SIZE && index < members.length - 1) continue;
    if (tryParseJson(`${brackets[0]}${batch}${brackets[1]}`) === undefined) return false;
    batch = [];
    yield;
  }
  return true;
}
