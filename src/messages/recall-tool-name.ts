export const RECALL_TOOL_NAME = "foldback_recall";

/** Accepts the prefixes that agents add to tool names, such as `mcp__foldback__`. */
export function isRecallTool(name: string): boolean {
  return name.endsWith(RECALL_TOOL_NAME);
}
