import { getParts, type Part } from "../../messages/message.ts";
import { formats } from "../../providers/registry.ts";
import { asJsonObject, asObjects, type JsonObject, omitFields } from "../../util/json.ts";
import { parseToolDefinitions } from "../convert/parse-tool-definitions.ts";
import type { LogMessage, LogParser, RecordLogFormat } from "./log-format.ts";
import { asText, buildCallPart, buildResultPart, buildTextPart, withTimestamp } from "./log-format.ts";
import { buildExitCodeParts, parseImageUrls } from "./openhands-sdk.ts";
import { describeShape, UnknownShapeError } from "./unknown-shape.ts";

const METADATA_ACTION = /^(?:null|initialize|start|change_agent_state|recall|condensation\w*|loop_recovery)$/;
const METADATA_OBSERVATION = /^(?:null|agent_state_changed|loop_detection)$/;
const RECALLED_TEXT_FIELDS = ["repo_instructions", "additional_agent_instructions", "conversation_instructions"];

/** Parses the actions and observations of OpenHands 0.x. */
export const openHandsLegacy: RecordLogFormat = {
  agentName: "OpenHands",
  matchesRecord: (record) =>
    ("source" in record || "message" in record) &&
    ((typeof record.action === "string" && "args" in record) ||
      (typeof record.observation === "string" && "extras" in record)),
  createParser(): LogParser {
    const messages: LogMessage[] = [];
    const callIdsByEventId = new Map<unknown, string>();
    // The first action of a response has all of its calls.
    let remainingCallIds = new Set<string>();
    let tools: unknown;
    let model = "";

    function parseToolAction(event: JsonObject, args: JsonObject): LogMessage | undefined {
      const { tool_call_id: loggedId, model_response: response } = asJsonObject(event.tool_call_metadata);
      const { model: responseModel, choices } = asJsonObject(response);
      const { message } = asObjects(choices)[0] ?? {};
      const id = asText(loggedId) || `call_${messages.length}`;
      callIdsByEventId.set(event.id, id);
      model = asText(responseModel) || model;
      if (remainingCallIds.delete(id)) return undefined;
      if (!message) {
        const call = buildCallPart({ id, name: event.action, input: omitFields(args, ["thought"]) });
        return { role: "assistant", parts: [buildTextPart(args.thought), call] };
      }
      const parsed = formats["openai-chat"].parseMessage({ ...asJsonObject(message), role: "assistant" });
      remainingCallIds = new Set(getParts(parsed, "call").map((call) => call.id));
      remainingCallIds.delete(id);
      return parsed;
    }

    function parseAction(event: JsonObject): LogMessage | undefined {
      const args = asJsonObject(event.args);
      const role = event.source === "agent" ? "assistant" : "user";
      if (METADATA_ACTION.test(asText(event.action))) return undefined;
      switch (event.action) {
        case "system":
          tools = args.tools;
          return { role: "system", parts: [buildTextPart(args.content)] };
        case "message":
          return { role, parts: [buildTextPart(args.content), ...parseImageUrls(args.image_urls ?? args.images_urls)] };
        case "finish":
          return { role, parts: [...new Set([args.thought, args.final_thought])].map(buildTextPart) };
        default:
          if (role === "assistant") return parseToolAction(event, args);
          return { role, parts: [buildTextPart(event.message ?? args.command)] };
      }
    }

    function parseObservation(event: JsonObject): LogMessage | undefined {
      const { observation } = event;
      const extras = asJsonObject(event.extras);
      if (METADATA_OBSERVATION.test(asText(observation))) return undefined;
      if (observation === "recall") return { role: "user", parts: parseRecalledText(extras) };
      const parts = [
        buildTextPart(event.content || asJsonObject(extras.outputs).content),
        ...parseImageUrls(extras.image_urls),
        ...buildExitCodeParts(asJsonObject(extras.metadata).exit_code ?? extras.exit_code),
      ];
      const callId = asJsonObject(event.tool_call_metadata).tool_call_id ?? callIdsByEventId.get(event.cause);
      if (!callId) return { role: "user", parts, isSummary: observation === "condense" };
      const isError = observation === "error" || observation === "user_rejected";
      return { role: "tool", parts: [buildResultPart(callId, parts, isError)] };
    }

    return {
      addRecord(event): void {
        if (!event.action && !event.observation) throw new UnknownShapeError(describeShape("record", event));
        const message = event.action ? parseAction(event) : parseObservation(event);
        if (message) messages.push(withTimestamp(message, event.timestamp));
      },
      buildLog: () => ({ messages, model, tools: parseToolDefinitions(tools) }),
    };
  },
};

function parseRecalledText(extras: JsonObject): Part[] {
  const microagentTexts = asObjects(extras.microagent_knowledge).map(({ content }) => content);
  return [...RECALLED_TEXT_FIELDS.map((field) => extras[field]), ...microagentTexts].map(buildTextPart);
}
