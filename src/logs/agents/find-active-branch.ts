import type { LogMessage } from "./log-format.ts";

/** One record of a log whose records form a tree. */
export interface LogNode {
  readonly id: string;
  /** Null at a root. When it is missing or matches no node, the preceding record in the file is the parent. */
  readonly parentId: unknown;
  readonly message: LogMessage | undefined;
  readonly model: string;
}

/** Returns the path from the root to the last of `nodes`. All other nodes are on abandoned branches. */
export function findActiveBranch<Node extends LogNode>(nodes: readonly Node[]): Node[] {
  const indexesById = new Map<unknown, number>(nodes.values().map(({ id }, index) => [id, index]));
  const branch = new Set<Node>();
  let minIndex = nodes.length - 1;
  for (let node = nodes[minIndex]; node;) {
    branch.add(node);
    if (node.parentId === null) break;
    const parentIndex = indexesById.get(node.parentId) ?? -1;
    const parent = nodes[parentIndex];
    const isLinked = parent !== undefined && !branch.has(parent);
    minIndex = isLinked ? Math.min(minIndex, parentIndex) : minIndex - 1;
    node = isLinked ? parent : nodes[minIndex];
  }
  return [...branch].reverse();
}
