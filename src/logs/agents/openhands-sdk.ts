import type { Part } from "../../messages/message.ts";
import { parseMedia } from "../../providers/shared/media.ts";
import { asArray, asJsonObject, asObjects, type JsonObject, omitFields } from "../../util/json.ts";
import { parseToolDefinitions } from "../convert/parse-tool-definitions.ts";
import { findActiveBranch, type LogNode } from "./find-active-branch.ts";
import type { LogMessage, LogParser, ParsedLog, RecordLogFormat } from "./log-format.ts";
import {
  asText,
  buildCallPart,
  buildOmittedPart,
  buildResultPart,
  buildTextPart,
  withTimestamp,
} from "./log-format.ts";
import { describeShape, UnknownShapeError } from "./unknown-shape.ts";

const METADATA_KIND =
  /^(?:CondensationRequest|(?:Conversation\w+|HookExecution|Interrupt|LLMCompletionLog|Pause|StreamingDelta|Token)Event)$/;

/** Parses the events of OpenHands 1.0 and later, and the `base_state.json` beside them. */
export const openHandsSdk: RecordLogFormat = {
  agentName: "OpenHands",
  matchesRecord: (record) => /Event$/.test(asText(record.kind)) && "source" in record && "timestamp" in record,
  createParser(): LogParser {
    const nodes: LogNode[] = [];
    let state: JsonObject = {};
    let tools: JsonObject[] = [];
    return {
      addRecord(record): void {
        if ("agent" in record && !("kind" in record)) state = record;
        else {
          if (record.kind === "SystemPromptEvent") tools = asObjects(record.tools);
          const message = parseEvent(record);
          nodes.push({
            id: asText(record.id),
            // An event without `parent_id` follows the preceding event.
            parentId: record.parent_id === "__root__" ? null : (record.parent_id ?? undefined),
            message: message && withTimestamp(message, record.timestamp),
            model: "",
          });
        }
      },
      buildLog(): ParsedLog {
        const leafIndex = nodes.findLastIndex(({ id }) => id === state.leaf_event_id);
        const branch = findActiveBranch(leafIndex < 0 ? nodes : nodes.slice(0, leafIndex + 1));
        return {
          messages: branch.flatMap(({ message }) => message ?? []),
          model: asText(asJsonObject(asJsonObject(state.agent).llm).model),
          tools: parseToolDefinitions(tools.map((tool) => tool.mcp_tool ?? { name: tool.title, ...tool })),
        };
      },
    };
  },
};

/** The suffix with which OpenHands reports a command's exit code to the model. */
export function buildExitCodeParts(exitCode: unknown): Part[] {
  return typeof exitCode === "number" && exitCode >= 0
    ? [buildTextPart(`[Command finished with exit code ${exitCode}]`)]
    : [];
}

export const parseImageUrls = (urls: unknown): Part[] =>
  asArray(urls).map((source) => parseMedia({ kind: "image", source }));

function parseEvent(event: JsonObject): LogMessage | undefined {
  const buildResult = (parts: readonly Part[], isError: boolean): LogMessage => ({
    role: "tool",
    parts: [buildResultPart(event.tool_call_id, [...parts, ...parseContent(event.extended_content)], isError)],
  });
  switch (event.kind) {
    case "SystemPromptEvent":
      return { role: "system", parts: parseContent([event.system_prompt, event.dynamic_context]) };
    case "MessageEvent": {
      const { role, content } = asJsonObject(event.llm_message);
      const parts = [...parseContent(content), ...parseContent(event.extended_content)];
      return { role: role === "assistant" || role === "system" ? role : "user", parts };
    }
    case "ActionEvent": {
      const call = asJsonObject(event.tool_call);
      const input = asJsonObject(call.function ?? call).arguments ?? omitFields(asJsonObject(event.action), ["kind"]);
      const callPart = buildCallPart({ id: event.tool_call_id, name: event.tool_name, input });
      return { role: "assistant", parts: [...parseContent(event.thought), callPart] };
    }
    case "ObservationEvent": {
      const observation = asJsonObject(event.observation);
      const content = observation.content ?? observation.output ?? JSON.stringify(observation);
      const parts = [...parseContent(content), ...buildExitCodeParts(observation.exit_code)];
      return buildResult(parts, observation.is_error === true);
    }
    case "UserRejectObservation":
      return buildResult([buildTextPart(`Action rejected: ${asText(event.rejection_reason)}`)], true);
    case "AgentErrorEvent":
      return buildResult([buildTextPart(event.error)], true);
    case "Condensation":
    case "CondensationSummaryEvent":
      return { role: "user", parts: [buildTextPart(event.summary)], isSummary: true };
    default:
      if (!event.kind || "tool_call_id" in event) throw new UnknownShapeError(describeShape("record", event));
      return METADATA_KIND.test(asText(event.kind))
        ? undefined
        : { role: "tool", parts: [buildOmittedPart(event.kind)] };
  }
}

function parseContent(content: unknown): Part[] {
  if (typeof content === "string") return [buildTextPart(content)];
  return asObjects(content).flatMap((block) => {
    if ("image_urls" in block) return parseImageUrls(block.image_urls);
    if ("text" in block) return buildTextPart(block.text);
    throw new UnknownShapeError(describeShape("content block", block));
  });
}
