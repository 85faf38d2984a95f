import type { FileChange, PathChange } from "./digest-entry.ts";
import { DiscardTracker, getParentPath, normalizePath } from "./discard-tracker.ts";
import type { WorkingDirectory } from "./find-working-directory.ts";
import { isFileChange } from "./path-changes.ts";

type ChangeType = PathChange["type"];

/** A path that was written and then edited, or deleted and then created, counts as written. */
function mergeChangeTypes(older: ChangeType, newer: ChangeType): ChangeType {
  if (newer === "created") return older === "deleted" ? "written" : older;
  if (newer === "unconfirmed") return older === "written" || older === "edited" ? older : newer;
  return newer === "edited" && older === "written" ? older : newer;
}

/** A path in the tree of changed paths. */
interface PathNode {
  readonly parent: PathNode | undefined;
  /** The result of the changes so far. */
  change?: PathChange;
  isDeleted?: boolean;
  /** It is a directory that contains a newer file. */
  isPopulated?: boolean;
}

/** The last change of each file. All lists are newest first. */
export function mergeFileChanges(
  changeLists: readonly (readonly PathChange[])[],
  directory: WorkingDirectory,
): FileChange[] {
  const nodes = new Map<string, PathNode>();
  function createNode(path: string): PathNode {
    const parentPath = getParentPath(path, directory);
    return { parent: parentPath ? getNode(parentPath) : undefined };
  }
  const getNode = (path: string): PathNode => nodes.getOrInsertComputed(path, createNode);
  const resolveNode = (path: string): PathNode => getNode(normalizePath(path, directory));
  const nodesByRawPath = new Map<string, PathNode>();
  const changedNodes: PathNode[] = [];
  const discards = new DiscardTracker(directory);

  function applyOlderChange(node: PathNode, { path, type }: PathChange): void {
    for (let ancestor = node.parent; ancestor; ancestor = ancestor.parent) if (ancestor.isDeleted) return;
    const olderType = type !== "created" && discards.findDiscard(path) ? "unconfirmed" : type;
    const newerType = node.change?.type ?? (node.isPopulated ? "created" : undefined);
    const mergedType = newerType ? mergeChangeTypes(olderType, newerType) : olderType;
    if (olderType === "deleted") node.isDeleted = true;
    else if (!node.change)
      for (let ancestor = node.parent; ancestor; ancestor = ancestor.parent) ancestor.isPopulated = true;
    if (!node.change) changedNodes.push(node);
    if (mergedType !== node.change?.type) node.change = { path, type: mergedType };
  }

  for (const changes of changeLists) {
    for (const change of changes) {
      if (change.type === "created" || isFileChange(change))
        applyOlderChange(nodesByRawPath.getOrInsertComputed(change.path, resolveNode), change);
      discards.recordChange(change);
    }
  }
  return changedNodes.map(({ change }) => change).filter((change): change is FileChange => change?.type !== "created");
}
