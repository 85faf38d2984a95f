import { randomBytes } from "node:crypto";
import type { AttemptResponse } from "../../ui/dashboard/dashboard-data.ts";
import { createListVersions, getListVersion } from "../../ui/list-versions.ts";
import { areRowsEqual, type SentRow } from "../../ui/view-data.ts";
import type { AttemptRecord, ConversationKeys, RecordedAttempt, RecordedMessage } from "./attempt-record.ts";
import { EMPTY_OUTLINE, type HistoryOutline } from "./history-outline.ts";
import { isRedactedVersion, type TextSketch } from "./text-sketch.ts";

/** Upper estimates of the heap that each entry occupies, apart from a message's text. */
const [ATTEMPT_BYTES, SPAN_BYTES, MESSAGE_BYTES] = [1_000, 300, 700];

export const getMessageBytes = ({ json }: RecordedMessage): number => MESSAGE_BYTES + json.length;

export const listHashes = ({ fields = "", history, rows }: AttemptResponse["detail"]): Set<string> =>
  new Set([fields, ...history, ...rows.map(({ message }) => message)]);

const listRecordHashes = ({
  attempt,
  history,
  rows,
}: Pick<AttemptRecord, "attempt" | "history" | "rows">): string[] => [
  attempt.fields,
  ...history,
  ...rows.map(({ message }) => message),
];

/** The recorded attempts of one conversation. They share every message and row that did not change between them. */
export class ConversationLog {
  readonly id = randomBytes(6).toString("hex");
  readonly startedAt: number;
  title: string;
  readonly attempts: RecordedAttempt[] = [];
  /** By hash. */
  readonly messages = new Map<string, RecordedMessage>();
  readonly storedIds = new Set<string>();
  /** Those of the newest attempt. */
  keys: ConversationKeys;
  model: string | undefined;
  /** The number of `attempts[0]`. Attempts are numbered from one. */
  firstNumber = 1;
  private readonly histories = createListVersions<string>();
  private readonly rowLists = createListVersions<SentRow<string>>(areRowsEqual);
  private messageByteCount = 0;
  /** That of the newest attempt. */
  outline: HistoryOutline = EMPTY_OUTLINE;

  constructor({ keys, title, attempt }: AttemptRecord) {
    this.keys = keys;
    this.title = title;
    this.startedAt = attempt.sentAt;
  }

  get byteCount(): number {
    const spanCount = this.histories.spans.length + this.rowLists.spans.length + this.outline.outputs.length;
    return this.messageByteCount + ATTEMPT_BYTES * this.attempts.length + SPAN_BYTES * spanCount;
  }

  /** Returns the hashes of the messages that are not in memory. */
  addAttempt({ keys, model, attempt, history, outline, rows }: AttemptRecord): string[] {
    this.keys = keys;
    this.model = model;
    if (keys.storedId) this.storedIds.add(keys.storedId);
    this.attempts.push(attempt);
    this.histories.appendVersion(history);
    this.rowLists.appendVersion(rows);
    this.outline = outline;
    return listRecordHashes({ attempt, history, rows }).filter((hash) => !this.messages.has(hash));
  }

  /** Whether one of `sketches` is a redacted version of a message that is not in `historyHashes`. */
  hasOldVersion(sketches: readonly TextSketch[], historyHashes: ReadonlySet<string>): boolean {
    for (const [hash, { sketch: old }] of this.messages) {
      if (old && !historyHashes.has(hash) && sketches.some((sketch) => isRedactedVersion(sketch, old))) return true;
    }
    return false;
  }

  /** Deletes all text that `record` lacks: digests, clips and excerpts may quote the old text. */
  deleteRedactedText(record: AttemptRecord): void {
    this.deleteMessagesExcept(new Set(listRecordHashes(record)));
    this.title = record.title;
  }

  private deleteMessagesExcept(usedHashes: ReadonlySet<string>): void {
    for (const [hash, message] of this.messages) {
      if (!usedHashes.has(hash) && this.messages.delete(hash)) this.messageByteCount -= getMessageBytes(message);
    }
  }

  addMessage(hash: string, message: RecordedMessage): void {
    if (!this.messages.has(hash)) this.messageByteCount += getMessageBytes(message);
    this.messages.set(hash, message);
  }

  /** Deletes the older half of the attempts, and the messages that only they contain. Returns those attempts. */
  deleteOlderAttempts(): RecordedAttempt[] {
    const deletedAttempts = this.attempts.splice(0, Math.floor(this.attempts.length / 2));
    this.firstNumber += deletedAttempts.length;
    this.histories.deleteVersionsBefore(this.firstNumber - 1);
    this.rowLists.deleteVersionsBefore(this.firstNumber - 1);
    const usedHashes = new Set([
      ...this.attempts.map(({ fields }) => fields),
      ...this.histories.spans.map(({ value }) => value),
      ...this.rowLists.spans.map(({ value }) => value.message),
    ]);
    this.deleteMessagesExcept(usedHashes);
    return deletedAttempts;
  }

  findDetail(number: number): AttemptResponse["detail"] | undefined {
    const attempt = this.attempts[number - this.firstNumber];
    if (!attempt) return undefined;
    const history = getListVersion(this.histories.spans, number - 1);
    const rows = getListVersion(this.rowLists.spans, number - 1);
    // A manifest numbers only the messages that were sent. If each has its index as its number, so do the others.
    const isNumberedByIndex = rows.every(({ indexes, numbers }) => String(indexes) === String(numbers));
    return { fields: attempt.fields, history, rows, numbers: isNumberedByIndex ? [...history.keys()] : [] };
  }
}
