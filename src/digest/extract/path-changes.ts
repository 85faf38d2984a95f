import type { FileChange, PathChange } from "./digest-entry.ts";

export const isFileChange = (change: PathChange): change is FileChange =>
  /^(?:written|edited|deleted|reverted|unconfirmed)$/.test(change.type);

/** Converts a change that may not have been made. A possible deletion or revert also invalidates earlier changes. */
export function markUnconfirmed(change: PathChange): PathChange[] {
  const { path, type } = change;
  if (!isFileChange(change)) return type === "created" ? [] : [change];
  return buildChanges([path], "unconfirmed")
    .concat(type === "deleted" || type === "reverted" ? buildChanges([path], "invalidated") : [])
    .reverse();
}

interface ExitStatus {
  readonly hasZeroExitCode: boolean;
}

/** Whether only exit code 0 would confirm `change`, and the result does not have it. */
export const lacksExitCode = (change: Pick<PathChange, "requiresExitCode">, status: ExitStatus): boolean =>
  change.requiresExitCode === true && !status.hasZeroExitCode;

export function applyExitCode(changes: readonly PathChange[], status: ExitStatus): PathChange[] {
  return changes.flatMap((change) => (lacksExitCode(change, status) ? markUnconfirmed(change) : change));
}

export const buildChanges = (paths: readonly string[], type: PathChange["type"]): PathChange[] =>
  paths.map((path) => ({ path, type }));
