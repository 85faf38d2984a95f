import { getHumanLines } from "../history/fingerprint-message.ts";
import { hashMessage } from "../messages/hash-message.ts";
import { parseIndexedMessage } from "../messages/parse-indexed-message.ts";
import { detectFormat } from "../providers/detect-format.ts";
import type { FormatName } from "../providers/format.ts";
import { InputError } from "../util/errors.ts";
import { hashStrings } from "../util/hash-strings.ts";

/** Bounds the comparisons for a prefix that many conversations share. */
const MAX_ANSWERED_QUESTIONS = 16;

/** A position at which a request may have ended. */
interface RequestEnd {
  /** Covers the messages through the newest response, except system messages, which clients vary. */
  readonly prefixHash: string;
  /** The human text after that response. */
  readonly question: string;
  /** Covers `prefixHash` and `question`. */
  readonly hash: string;
  isAnswered?: boolean;
}

/** One entry for each message that is not a system message. Empty if `request` cannot be parsed. */
function listRequestEnds(request: unknown, formatName: FormatName | undefined): RequestEnd[] {
  const ends: RequestEnd[] = [];
  try {
    const format = detectFormat(request, formatName);
    let historyHash = "";
    for (const [index, native] of format.getRequestFields(request).messages.entries()) {
      const message = parseIndexedMessage(format, native, index);
      if (message.role === "system") continue;
      historyHash = hashStrings([historyHash, hashMessage(message)]);
      const previous = ends.at(-1);
      if (message.role === "assistant") {
        if (previous) previous.isAnswered = true;
        ends.push({ prefixHash: historyHash, question: "", hash: historyHash });
        continue;
      }
      const { prefixHash = "", question = "", hash = "" } = previous ?? {};
      const text = getHumanLines(message, {}).join("\n") || (previous ? "" : historyHash);
      ends.push({ prefixHash, question: question + text, hash: text ? hashStrings([hash, text]) : hash });
    }
    return ends;
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

/** Selects the last of `requests`, and each other valid one that no later request repeats or continues. */
export function selectFinalRequests(
  requests: readonly unknown[],
  formatName: FormatName | undefined,
): readonly unknown[] {
  if (requests.length === 1) return requests;
  const laterHashes = new Set<string>();
  const answeredByPrefix = new Map<string, Set<string>>();
  // A client may remove retrieved text from a question once it is answered.
  const isContinued = ({ prefixHash, question, hash }: RequestEnd): boolean =>
    laterHashes.has(hash) ||
    [...(answeredByPrefix.get(prefixHash) ?? [])].some(
      (text) => question.startsWith(text) || `${question}\n`.includes(`${text}\n`),
    );
  return requests
    .toReversed()
    .filter((request, index) => {
      const ends = listRequestEnds(request, formatName);
      const lastEnd = ends.at(-1);
      const isFinal = index === 0 || (lastEnd !== undefined && !isContinued(lastEnd));
      for (const { prefixHash, question, hash, isAnswered } of ends) {
        laterHashes.add(hash);
        const answered = isAnswered && question ? answeredByPrefix.getOrInsert(prefixHash, new Set()) : undefined;
        if (answered && answered.size < MAX_ANSWERED_QUESTIONS) answered.add(question);
      }
      return isFinal;
    })
    .reverse();
}
