import type { Lifetime } from "../harnesses/harness.ts";
import { getMessageText } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { attributeText, getRangeText } from "./attribute-text.ts";
import type { AttributionOptions } from "./text-rules.ts";

/**
 * `tool` is the whole result of a skill or question tool, and `result` is an envelope inside any result. The value is
 * the distance from the harness: text is replaced only by text whose distance is no greater.
 */
export const ORIGIN_DISTANCES = { harness: 0, assistant: 0, tool: 1, result: 2 } as const;

/** Text that a digest retains verbatim. */
export interface PersistentText {
  readonly number: number;
  readonly text: string;
  readonly origin: keyof typeof ORIGIN_DISTANCES;
  /** `historical` is a reply of the user that a result relays. Nothing replaces it, and `key` only describes it. */
  readonly lifetime: Exclude<Lifetime, "ephemeral">;
  readonly key: string;
  /** An earlier digest has clipped `text`. */
  readonly isClipped?: boolean;
}

export const APPROVED_PLAN_KEY = "approved plan";
export const PROPOSED_PLAN_KEY = "proposed plan";
const MODE_KEY = "mode";
const CATALOG_KEY_PREFIX = "catalog of ";

export function findPersistentTexts(source: NumberedMessage, options: AttributionOptions): PersistentText[] {
  const { message, number, droppable, wasPinned } = source;
  if (droppable || message.role === "assistant") return [];
  if (wasPinned)
    return [
      { number, text: getMessageText(message), origin: "harness", lifetime: "persistent", key: `pinned m${number}` },
    ];
  return attributeText(message, options).flatMap((range): PersistentText[] => {
    const { author, lifetime, isRelayed, replacementKey } = range;
    const key = author === "human" && isRelayed ? "the user's words" : replacementKey;
    if (key === undefined || lifetime === "ephemeral") return [];
    return [{ number, text: getRangeText(message, range), origin: isRelayed ? "result" : "harness", lifetime, key }];
  });
}

/** A harness may announce only the additions to a catalog, so a catalog is replaced only by one that shares an item. */
function listReplacementKeys({ key, text }: PersistentText): string[] {
  if (!key.startsWith(CATALOG_KEY_PREFIX)) return [key];
  const items = text.matchAll(/^(?:- (\S{1,200}?):?(?: |$)|([\w.:-]{1,200})$)/gm);
  return [...items.map(([, listed, bare]) => `${key} ${listed ?? bare}`), `${key} ${text}`];
}

/**
 * Removes the texts that a later message replaces, and `turn` texts from before `turnStartNumber`. Returns the others
 * newest first.
 */
export function selectCurrentTexts(texts: readonly PersistentText[], turnStartNumber: number): PersistentText[] {
  /** For each key, the number of the newest text at each distance. */
  const newestNumbers = new Map<string, number[]>();
  return texts
    .toSorted((a, b) => b.number - a.number)
    .filter((current) => {
      const { number, origin, lifetime, key } = current;
      if (lifetime === "historical") return true;
      const distance = ORIGIN_DISTANCES[origin];
      const numberLists = listReplacementKeys(current).map((each) => newestNumbers.getOrInsert(each, []));
      const isReplaced = numberLists.some((list) => list.slice(0, distance + 1).some((newest) => newest > number));
      // The approval of a plan ends the planning mode, and replaces its drafts.
      if (key === APPROVED_PLAN_KEY)
        numberLists.push(...[MODE_KEY, PROPOSED_PLAN_KEY].map((each) => newestNumbers.getOrInsert(each, [])));
      for (const list of numberLists) list[distance] ??= number;
      return !isReplaced && (lifetime === "persistent" || number >= turnStartNumber);
    });
}
