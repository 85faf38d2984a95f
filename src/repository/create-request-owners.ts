// Alignment ignores harness text and cleared results, so a user who has stored nothing looks like another user with
// equal responses who has edited those. Only the previous request distinguishes them.
import { LRUCache } from "lru-cache";
import { hasRandomCallId } from "../checkpoint/align/random-call-ids.ts";
import { getAnchorHash } from "../history/fingerprint-message.ts";
import { findResponseIndexes, type History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { hashStrings } from "../util/hash-strings.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { getRootId } from "./keys.ts";

const MAX_KEY_COUNT = 20_000;

interface RequestOwner {
  /** Covers the request without its last question. It is "" if two requests with this key differed there. */
  readonly prefixHash: string;
  /** The conversation's root id, or "" if there was none or there were several. */
  readonly ownerId: string;
}

/** The conversation of each recent request of this process, by the request's anchor hashes. */
export interface RequestOwners {
  /** The `ownerId` of the request before the newest response. Undefined if this process has not seen it. */
  findPreviousOwnerId(history: History, policyHash: string): Interruptible<string | undefined>;
  /** `findPreviousOwnerId` must have received `history`. */
  recordOwnerId(history: History, conversationId: string | undefined): void;
}

export function createRequestOwners(): RequestOwners {
  /** Each request has an exact key, and its chain hash for a client that edits it. */
  const owners = new LRUCache<string, RequestOwner>({ maxSize: MAX_KEY_COUNT, sizeCalculation: () => 1 });
  /** The hash of all anchors through a message. "" after a random call id, which no other user has. */
  const chainHashes = new WeakMap<ParsedMessage, string>();
  const getChainHash = (parsed: ParsedMessage | undefined): string => (parsed && chainHashes.get(parsed)) ?? "";
  const getExactKey = ({ systemPromptHash }: History, parsed: ParsedMessage | undefined): string =>
    getChainHash(parsed) + parsed?.prefixHash + systemPromptHash;

  return {
    *findPreviousOwnerId(history, policyHash): Interruptible<string | undefined> {
      const { messages, attributionOptions } = history;
      const knownIndex = messages.findLastIndex((parsed) => chainHashes.has(parsed) || hasRandomCallId(parsed.message));
      let chainHash = knownIndex < 0 ? policyHash : getChainHash(messages[knownIndex]);
      for (const parsed of messages.slice(knownIndex + 1)) {
        const anchorHash = chainHash && getAnchorHash(parsed.message, attributionOptions);
        if (anchorHash) chainHash = hashStrings([chainHash, anchorHash]);
        chainHashes.set(parsed, chainHash);
        yield;
      }
      const [responseIndex = 0] = findResponseIndexes(history, { maxCount: 1 });
      const previous = messages[responseIndex - 1];
      const key = getChainHash(previous);
      return key ? (owners.get(getExactKey(history, previous)) ?? owners.get(key))?.ownerId : undefined;
    },

    recordOwnerId(history, conversationId = ""): void {
      const lastMessage = history.messages.at(-1);
      const key = getChainHash(lastMessage);
      if (!lastMessage || !key) return;
      // A client that sends a question again may render its harness text again, which does not indicate a second user.
      const stableMessage = (lastMessage.message.role === "user" && history.messages.at(-2)) || lastMessage;
      const current = { prefixHash: stableMessage.prefixHash, ownerId: getRootId(conversationId) };
      const { prefixHash, ownerId } = owners.get(key) ?? current;
      owners.set(getExactKey(history, lastMessage), current);
      const isSameRequest = prefixHash === current.prefixHash;
      owners.set(
        key,
        isSameRequest ? current : { prefixHash: "", ownerId: ownerId === current.ownerId ? ownerId : "" },
      );
    },
  };
}
