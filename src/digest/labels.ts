import type { PersistentText } from "../history/persistent-text.ts";

/** The digest's fixed labels. `parsePreviousDigest` depends on them. */
export const LABELS = {
  openRequest: "User (latest request, open unless finished or replaced further on)",
  pastRequest: "User (earlier)",
  sameTurn: "User (sent with the next message)",
  followUp: "User (follow-up)",
  noText: "(no text)",
  clipped: ", clipped",
  precedesGap: ", later ones left out",
  record: "[Record]",
  files: "[Files]",
  plan: "[Plan at this point]",
  summary: "[A model's notes, not the user's words]",
  reasoning: "[The assistant's reasoning at this point]",
} as const;

const LABEL_START =
  "\\[(?:m\\d{1,9}\\]|Record\\]|Files\\]|Plan at this point\\]|A model's notes|The assistant's reasoning)";
const QUOTED_LABEL = new RegExp(`(?<=^[ \\t]{0,8})${LABEL_START}`, "gim");

/** Matches the position before each entry or section. */
export const LABEL_BOUNDARY = new RegExp(`^(?=${LABEL_START})`, "m");

/** Escapes each line of `text` that would otherwise parse as the start of an entry or a section. */
export const escapeLabels = (text: string): string => (text.includes("[") ? text.replace(QUOTED_LABEL, "\\$&") : text);

const ORIGIN_LABELS = {
  harness: "Harness",
  assistant: "Assistant",
  tool: "Relayed by a tool",
  result: "Relayed inside tool output",
} as const satisfies Record<PersistentText["origin"], string>;
const LIFETIME_PREFIXES = {
  persistent: "standing: ",
  turn: "this turn: ",
  historical: "",
} as const satisfies Record<PersistentText["lifetime"], string>;
const PERSISTENT_LABEL = new RegExp(
  `^\\[m(\\d+)\\] (${Object.values(ORIGIN_LABELS).join("|")}) \\((${Object.values(LIFETIME_PREFIXES).join("|")})([^)\\n]*)\\)(${LABELS.clipped})?: `,
);

/** The label contains all that a later fold needs to replace the text, even if the originals are lost. */
export function renderPersistentLabel({ origin, lifetime, key }: PersistentText): string {
  return `${ORIGIN_LABELS[origin]} (${LIFETIME_PREFIXES[lifetime]}${key})`;
}

function findKey<Key extends string>(record: Record<Key, string>, value: string | undefined): Key {
  return Object.keys(record).find((key) => record[key as Key] === value) as Key;
}

export function parsePersistentEntry(entryText: string): PersistentText | undefined {
  const [label, number, originLabel, lifetimePrefix, key = "", clipped] = PERSISTENT_LABEL.exec(entryText) ?? [];
  if (!label) return undefined;
  return {
    number: Number(number),
    text: entryText.slice(label.length),
    origin: findKey(ORIGIN_LABELS, originLabel),
    lifetime: findKey(LIFETIME_PREFIXES, lifetimePrefix),
    key,
    isClipped: clipped !== undefined,
  };
}
