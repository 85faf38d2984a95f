import { getParts } from "../../messages/message.ts";
import { formats } from "../../providers/registry.ts";
import { asJsonObject, type JsonObject } from "../../util/json.ts";
import { parseAttachment } from "./claude-code-attachments.ts";
import { createInputQueue } from "./claude-code-queue.ts";
import { findActiveBranch, type LogNode } from "./find-active-branch.ts";
import {
  asText,
  type LogMessage,
  type LogParser,
  type ParsedLog,
  type RecordLogFormat,
  withTimestamp,
} from "./log-format.ts";
import { checkIgnoredRecord } from "./unknown-shape.ts";

interface ClaudeCodeNode extends LogNode {
  /** Each content block of a response is a separate record, and all of them have this id. Empty for other records. */
  readonly responseId: string;
  readonly isSubagent: boolean;
  /** Input that the model received just before this response, and that has no record of its own. */
  readonly queuedMessages?: readonly LogMessage[];
}

const METADATA_TYPES = new Set<unknown>(["file-history-snapshot", "queue-operation"]);

export const claudeCode: RecordLogFormat = {
  agentName: "Claude Code",
  matchesRecord: (record) =>
    "parentUuid" in record ||
    "leafUuid" in record ||
    METADATA_TYPES.has(record.type) ||
    ((record.type === "user" || record.type === "assistant") && "content" in asJsonObject(record.message)),
  createParser(): LogParser {
    const nodesById = new Map<string, ClaudeCodeNode>();
    const queue = createInputQueue();
    let lastResponseId = "";
    return {
      addRecord(record): void {
        if (record.type === "queue-operation") queue.addOperation(record);
        const node = parseNode(record, `line ${nodesById.size}`);
        // A resumed session repeats earlier records. The first copy is used.
        if (!(node.message || record.uuid) || nodesById.has(node.id)) return;
        const { message, responseId, isSubagent } = node;
        const startsResponse =
          message?.role === "assistant" && !isSubagent && !(responseId && responseId === lastResponseId);
        if (startsResponse) lastResponseId = responseId;
        else if (message && message.role !== "assistant") queue.addUserMessage(message);
        nodesById.set(node.id, startsResponse ? { ...node, queuedMessages: queue.takeUnloggedMessages() } : node);
      },
      buildLog: () => buildLogFromNodes([...nodesById.values()], queue.takeUnloggedMessages()),
    };
  },
};

function parseNode(record: JsonObject, fallbackId: string): ClaudeCodeNode {
  const { id, model } = asJsonObject(record.message);
  const message = parseMessage(record);
  return {
    id: asText(record.uuid) || fallbackId,
    parentId: getParentId(record),
    message: message && withTimestamp(message, record.timestamp),
    model: asText(model),
    responseId: record.type === "assistant" ? asText(id) + asText(record.requestId) : "",
    isSubagent: Boolean(record.isSidechain || record.parent_tool_use_id),
  };
}

/** A compaction starts a new root. This links it to the history that it replaced. */
function getParentId(record: JsonObject): unknown {
  if (record.subtype !== "compact_boundary" && !record.isCompactSummary) return record.parentUuid;
  const { tailUuid } = asJsonObject(asJsonObject(record.compactMetadata).preservedSegment);
  return record.parentUuid ?? tailUuid ?? record.logicalParentUuid ?? undefined;
}

function parseMessage(record: JsonObject): LogMessage | undefined {
  const message = asJsonObject(record.message);
  const attachment = asJsonObject(record.attachment);
  // Input that the user submitted during the agent's turn.
  if (attachment.type === "queued_command") {
    return formats.anthropic.parseMessage({ role: "user", content: attachment.prompt ?? "" });
  }
  if (record.type === "attachment") return parseAttachment(record);
  if ((record.type !== "user" && record.type !== "assistant") || message.content === undefined) {
    checkIgnoredRecord(record);
    return undefined;
  }
  // A synthetic message is an error notice for the user, not model output.
  if (message.model === "<synthetic>") return undefined;
  const { role, parts } = formats.anthropic.parseMessage({ role: record.type, content: message.content ?? "" });
  return { role, parts, isSummary: record.isCompactSummary === true };
}

function buildLogFromNodes(allNodes: readonly ClaudeCodeNode[], trailingMessages: readonly LogMessage[]): ParsedLog {
  const hasMainThread = allNodes.some(({ message, isSubagent }) => message && !isSubagent);
  const nodes = allNodes.filter(({ isSubagent }) => !(isSubagent && hasMainThread));
  // The leaf is the newest message, even when metadata records follow it.
  const leaf = nodes.findLast(({ message }) => message && message.parts[0]?.type !== "opaque");
  const branch = leaf ? findActiveBranch([...nodes.filter((node) => node !== leaf), leaf]) : [];
  const branchNodes = new Set(branch);

  // Parallel calls fork the tree, so blocks of an active response, and their results, can be outside the branch.
  const nodesByResponseId = Map.groupBy(nodes, ({ responseId }) => responseId);
  const offBranchResults = nodes.flatMap((node): LogMessage[] =>
    node.message && !node.responseId && !branchNodes.has(node)
      ? [{ role: "tool", parts: getParts(node.message, "result") }]
      : [],
  );
  const messages = branch.flatMap((node): LogMessage[] => {
    const blockNodes = node.responseId ? (nodesByResponseId.get(node.responseId) ?? []) : [node];
    nodesByResponseId.delete(node.responseId);
    if (!node.message) return [];
    const queuedMessages = blockNodes.flatMap((blockNode) => blockNode.queuedMessages ?? []);
    if (blockNodes.length === 1) return [...queuedMessages, node.message];
    return [...queuedMessages, { ...node.message, parts: blockNodes.flatMap(({ message }) => message?.parts ?? []) }];
  });
  const model = branch.findLast((node) => node.message && node.model)?.model;
  return { messages: [...messages, ...offBranchResults, ...trailingMessages], model };
}
