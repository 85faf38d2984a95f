import { formatInline, isScalar, parseJsonContainer } from "./json.ts";
import { splitLines, splitSentences, truncateMiddle } from "./text.ts";

const MAX_SCANNED_LENGTH = 200_000;
const MAX_FIELDS = 500;
const MAX_ID_LENGTH = 2000;
const MAX_ITEMS = 4;
const ID_NAME = /(?:\b|_)(?:id|uuid|ref|reference|number|key|arn|sid|sha|url|ts|confirmation|ticket|pid)s?\b/i;
const CAMEL_CASE_ID_NAME = /[a-z](?:I[dD]|Ref|Reference|Number|Key|Arn|Url)s?\b/;
const STATUS_NAME = /^(?:status|state|error|success|ok)$/i;
/** A URL, an issue number, or a word with digits, in any language. */
const ID_VALUE = /:\/\/|#\d|\d{4}|[a-z][_-]?\d[\w-]{2}|\d[a-z][a-z\d]{3}/i;
/** The outcome of a push, which Git prints after the remote's messages. */
const REF_UPDATE = /^(?:[*+!-] \[[a-z ]{1,20}\]|\+? ?[\da-f]{7,40}\.{2,3}[\da-f]{7,40}) |^Everything up-to-date/;
const TIMESTAMP = /\d{4}-\d\d-\d\d(?:[T ][\d:.]{5,18}Z?)?/g;

/** Ranks text that names an id and contains one above text that does only one of these. */
const scoreId = (name: string, value: string): number =>
  (ID_NAME.test(name) || CAMEL_CASE_ID_NAME.test(name) ? 1.5 : 0) + Number(ID_VALUE.test(value.replace(TIMESTAMP, "")));

interface ScoredText {
  readonly text: string;
  readonly score: number;
}

/** Visits the fields breadth first, because the outermost ids are the result's own. */
function scoreFields(data: object): ScoredText[] {
  const queue = [{ path: "", key: "", value: data as unknown, depth: 0 }];
  const fields: ScoredText[] = [];
  for (const { path, key, value, depth } of queue) {
    if (!isScalar(value)) {
      for (const [childKey, child] of Object.entries(value as object).slice(0, MAX_FIELDS - queue.length)) {
        const isElement = Array.isArray(value);
        const childPath = isElement ? `${path}[${childKey}]` : `${path && `${path}.`}${formatInline(childKey)}`;
        queue.push({ path: childPath, key: isElement ? key : childKey, value: child, depth: depth + 1 });
      }
    } else if (value !== null && value !== "") {
      const valueText = String(value);
      const isWord = valueText.length <= MAX_ID_LENGTH && !/[\s\u0085]/.test(valueText);
      const text = isWord ? valueText : formatInline(valueText);
      const score = /^id$/i.test(key) ? 4 : STATUS_NAME.test(key) ? 2.6 : scoreId(key, text) * (isWord ? 1 : 0.5);
      fields.push({ text: `${path}: ${text}`, score: score / (1 + depth / 4) });
    }
  }
  return fields;
}

function scoreSentences(text: string): ScoredText[] {
  return splitLines(truncateMiddle(text, MAX_SCANNED_LENGTH / 10))
    .map((line) => line.trim())
    .filter(Boolean)
    .flatMap((line) => (line.length > 200 && /\s.*\s.*\s/.test(line.slice(0, 200)) ? splitSentences(line) : line))
    .map((sentence, index) => ({
      text: sentence.length > MAX_ID_LENGTH ? formatInline(sentence) : sentence.trim(),
      // The first line is quoted too, because it usually states the outcome.
      score: index === 0 || REF_UPDATE.test(sentence) ? 3 : scoreId(sentence, sentence),
    }));
}

/** The fields or lines of an action's result that hold its outcome and the ids that it returned, in order. */
export function findReceipt(text: string): string[] {
  const data = text.length > MAX_SCANNED_LENGTH ? undefined : parseJsonContainer(text);
  const candidates = (data ? scoreFields(data) : scoreSentences(text)).filter(({ score }) => score > 0);
  const best = new Set(candidates.toSorted((a, b) => b.score - a.score).slice(0, MAX_ITEMS));
  const items = candidates.filter((candidate) => best.has(candidate)).map((candidate) => candidate.text);
  return data && items.length > 0 ? [items.join(", ")] : items;
}
