import { createRuleMatcher } from "../../harnesses/registry.ts";
import type { ToolCallDescription } from "./describe-tool-call.ts";
import type { ToolResultDescription } from "./describe-tool-result.ts";
import type { Excerpt } from "./digest-entry.ts";
import { DiscardTracker } from "./discard-tracker.ts";
import type { WorkingDirectory } from "./find-working-directory.ts";
import type { Line } from "./index-lines.ts";
import type { ToolInput } from "./parse-tool-input.ts";
import { lacksExitCode } from "./path-changes.ts";

interface EffectiveCall {
  readonly description: ToolCallDescription;
  readonly output: ToolResultDescription;
  readonly input: ToolInput;
  readonly number: number;
  readonly path: string | undefined;
}

/** Bounds the substring searches for one line. */
const MAX_EDITS_PER_FILE = 40;
const hasTruncationNotice = createRuleMatcher("truncationNotices");

/** Tracks which file content is outdated. Calls must be recorded newest first. */
export class FileVersions {
  readonly #directory: WorkingDirectory;
  readonly #discards: DiscardTracker;
  readonly #supersededPaths = new Set<string | undefined>();
  /** For each path, whether any of its changes is confirmed. */
  readonly #changedPaths = new Map<string | undefined, boolean>();
  /** For each line hash and path, the number of the newest message that removed the line. */
  readonly #removals = new Map<number, Map<string | undefined, number>>();
  readonly #editsByPath = new Map<string | undefined, EffectiveCall[]>();

  constructor(directory: WorkingDirectory) {
    this.#directory = directory;
    this.#discards = new DiscardTracker(directory);
  }

  recordCall(call: EffectiveCall): void {
    const { description, output, input, path, number } = call;
    for (const hash of input.removedLineHashes) this.#removals.getOrInsert(hash, new Map()).getOrInsert(path, number);
    if (path && input.removedFragments.length > 0) {
      const edits = this.#editsByPath.getOrInsert(path, []);
      if (edits.length < MAX_EDITS_PER_FILE) edits.push(call);
    }
    for (const change of description.pathChanges?.toReversed() ?? []) this.#discards.recordChange(change);
    for (const change of description.changes) {
      const changedPath = this.#directory.relativizePaths(change.path);
      const isPossible = change.type === "unconfirmed" || !output.isEffective || lacksExitCode(change, output);
      this.#changedPaths.set(changedPath, this.#changedPaths.get(changedPath) || !(isPossible || output.isUnconfirmed));
      if (change.type !== "edited" && !isPossible) this.#supersededPaths.add(changedPath);
    }
    if (!description.readsWholeFile || output.isUnchangedNotice || output.text === "") return;
    if (!hasTruncationNotice(output.text.slice(0, 200) + output.text.slice(-300))) this.#supersededPaths.add(path);
  }

  /** Whether a recorded call read, wrote or deleted the whole file. */
  isSuperseded(path: string | undefined): boolean {
    return path !== undefined && this.#supersededPaths.has(path);
  }

  /** The label suffix for an earlier read of `path`. Empty if no recorded call changed the file. */
  formatChangeNote(path: string | undefined): string {
    if (!this.#changedPaths.has(path)) return "";
    return this.#changedPaths.get(path) ? " (changed since)" : " (possibly changed since)";
  }

  /** The label suffix for an earlier call whose text a recorded call may have removed from its files. */
  formatDiscardNote({ changes }: ToolCallDescription): string {
    for (const { path, type } of changes) {
      const discard = type === "reverted" ? undefined : this.#discards.findDiscard(path);
      if (discard) return ` (possibly ${discard} since)`;
    }
    return "";
  }

  /** Whether an edit after the excerpt removed the line, or `text` in it, from its file. */
  isStale({ hash, text }: Pick<Line, "hash" | "text">, { number, path, source }: Excerpt): boolean {
    if (source === "failure" || source === "receipt") return false;
    for (const [removalPath, removalNumber] of this.#removals.get(hash) ?? []) {
      if (removalNumber > number && (!path || !removalPath || path === removalPath)) return true;
    }
    return (this.#editsByPath.get(path) ?? []).some(
      (edit) => edit.number > number && edit.input.removedFragments.some((fragment) => text.includes(fragment)),
    );
  }
}
