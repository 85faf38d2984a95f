import type { AttemptRecord, ConversationKeys, DashboardUpdate } from "./attempt-record.ts";
import { ConversationLog, getMessageBytes } from "./conversation-log.ts";
import { mayHaveRedaction } from "./history-outline.ts";

const DEFAULT_MAX_BYTES = 128 * 2 ** 20;
const MAX_CONVERSATIONS = 200;
const MAX_ATTEMPTS_PER_CONVERSATION = 10_000;
/** Each is compared with every message of the scope, on the main thread. */
const MAX_COMPARED_SKETCHES = 8;

/** The conversations that the dashboard displays, within `maxBytes` of memory. */
export class DashboardLog {
  /** By id, with the least recently active first. */
  readonly conversations = new Map<string, ConversationLog>();
  /** Increases with every change. */
  version = 0;
  unreadRequestCount = 0;
  private readonly conversationsByAttemptId = new Map<string, ConversationLog>();
  private readonly maxBytes: number;

  constructor(maxBytes = DEFAULT_MAX_BYTES) {
    this.maxBytes = maxBytes;
  }

  get byteCount(): number {
    return this.conversations.values().reduce((sum, { byteCount }) => sum + byteCount, 0);
  }

  /** For an attempt, returns the hashes of the messages that are not in memory. */
  applyUpdate(update: DashboardUpdate): string[] {
    this.version++;
    if (update.type === "attempt") return this.addAttempt(update.record);
    if (update.type === "unread") {
      this.unreadRequestCount++;
      return [];
    }
    const conversation = this.conversationsByAttemptId.get(update.attemptId);
    if (!conversation) return [];
    if (update.type === "messages") {
      const byteCount = update.messages.values().reduce((sum, message) => sum + getMessageBytes(message), 0);
      if (!this.reserveBytes(conversation, byteCount)) return [];
      for (const [hash, message] of update.messages) conversation.addMessage(hash, message);
    } else {
      const index = conversation.attempts.findLastIndex(({ id }) => id === update.attemptId);
      const attempt = conversation.attempts[index];
      if (attempt) conversation.attempts[index] = { ...attempt, ...update.outcome };
    }
    return [];
  }

  deleteConversation(id: string): void {
    for (const attempt of this.conversations.get(id)?.attempts ?? []) this.conversationsByAttemptId.delete(attempt.id);
    if (this.conversations.delete(id)) this.version++;
  }

  private listScope(scope: string): ConversationLog[] {
    return [...this.conversations.values()].filter(({ keys }) => keys.scope === scope);
  }

  /** Prefers the store's id. Otherwise a request continues the conversation whose newest response it contains. */
  private findConversation({
    scope,
    storedId,
    openingKey,
    responseKeys,
  }: ConversationKeys): ConversationLog | undefined {
    const candidates = this.listScope(scope).reverse();
    const stored = storedId && candidates.find(({ storedIds }) => storedIds.has(storedId));
    if (stored) return stored;
    for (const [index, responseKey] of responseKeys.entries()) {
      const matches = candidates.filter(({ keys }) => keys.responseKeys[0] === responseKey);
      // The opening changes when a client drops its oldest messages, and such a client has a newer response too.
      const match = matches.find(({ keys }) => keys.openingKey === openingKey) ?? (index > 0 ? matches[0] : undefined);
      if (match) return match;
    }
    return undefined;
  }

  /** An edit or a new model may have split a conversation into several logs. */
  private findRedactedByOutline({ keys, outline }: AttemptRecord, own: ConversationLog | undefined): ConversationLog[] {
    if (own && !mayHaveRedaction(own.outline, outline)) return [];
    const responseKeys = new Set(keys.responseKeys);
    const hashes = new Set(outline.identifyingHashes);
    const isRelated = (other: ConversationLog): boolean =>
      other.keys.responseKeys.some((key) => responseKeys.has(key)) ||
      (hashes.size > 0 && other.outline.identifyingHashes.some((hash) => hashes.has(hash)));
    return this.listScope(keys.scope).filter(
      (other) => other === own || (isRelated(other) && mayHaveRedaction(other.outline, outline)),
    );
  }

  /** A request may share no message with the log that has its old text, or with that log's newest attempt. */
  private findRedactedByText(record: AttemptRecord, own: ConversationLog | undefined): ConversationLog[] {
    const { keys, outline, history } = record;
    const ownKeys = new Set(own?.outline.markedTexts.map(({ key }) => key));
    const sketches = outline.markedTexts
      .filter(({ key, sketch }) => sketch.markerCount > 0 && !ownKeys.has(key))
      .slice(0, MAX_COMPARED_SKETCHES)
      .map(({ sketch }) => sketch);
    if (sketches.length === 0) return [];
    const historyHashes = new Set(history);
    return this.listScope(keys.scope).filter((other) => other.hasOldVersion(sketches, historyHashes));
  }

  private addAttempt(record: AttemptRecord): string[] {
    const existing = this.findConversation(record.keys);
    const redacted = [...this.findRedactedByOutline(record, existing), ...this.findRedactedByText(record, existing)];
    for (const other of redacted) other.deleteRedactedText(record);
    const conversation = existing ?? new ConversationLog(record);
    this.conversations.delete(conversation.id);
    this.conversations.set(conversation.id, conversation);
    this.conversationsByAttemptId.set(record.attempt.id, conversation);
    const missingHashes = conversation.addAttempt(record);
    if (conversation.attempts.length > MAX_ATTEMPTS_PER_CONVERSATION) this.deleteOlderAttempts(conversation);
    if (this.reserveBytes(conversation, 0)) return missingHashes;
    this.deleteConversation(conversation.id);
    return [];
  }

  private deleteOlderAttempts(conversation: ConversationLog): void {
    for (const { id } of conversation.deleteOlderAttempts()) this.conversationsByAttemptId.delete(id);
  }

  /** Deletes other conversations, and then older attempts of `active`, until `byteCount` more bytes fit. */
  private reserveBytes(active: ConversationLog, byteCount: number): boolean {
    while (this.byteCount + byteCount > this.maxBytes || this.conversations.size > MAX_CONVERSATIONS) {
      const oldest = this.conversations.values().find((conversation) => conversation !== active);
      if (oldest) this.deleteConversation(oldest.id);
      else if (active.attempts.length > 1) this.deleteOlderAttempts(active);
      else return false;
    }
    return true;
  }
}
