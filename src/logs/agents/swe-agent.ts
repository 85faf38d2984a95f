import { formats } from "../../providers/registry.ts";
import { asArray, asJsonObject, asObjects, type JsonObject, tryParseJson } from "../../util/json.ts";
import {
  asText,
  buildOmittedPart,
  type DocumentLogFormat,
  type LogMessage,
  type ParsedLog,
  withTimestamp,
} from "./log-format.ts";
import { describeShape, UnknownShapeError } from "./unknown-shape.ts";

const isTrajectory = (record: JsonObject): boolean =>
  "trajectory" in record && ("history" in record || "environment" in record);

/** Parses a `.traj` file. A run with retries has one conversation for each attempt. */
export const sweAgent: DocumentLogFormat = {
  agentName: "SWE-agent",
  matchesRecord: (record) => isTrajectory(record) || asObjects(record.attempts).some(isTrajectory),
  parseDocument: (record) => asObjects(record.attempts ?? [record]).map(parseTrajectory),
};

/** Parses a `.traj.json` file, whose messages are in the Chat Completions or the Responses format. */
export const miniSweAgent: DocumentLogFormat = {
  agentName: "mini-swe-agent",
  matchesRecord: (record) => asText(record.trajectory_format).startsWith("mini-swe-agent"),
  parseDocument(record): ParsedLog[] {
    const { config } = asJsonObject(record.info);
    const model = asText(asJsonObject(asJsonObject(config).model).model_name);
    const messages = asArray(record.messages).map(asJsonObject).flatMap(parseMiniMessage);
    return [{ messages, model, id: asText(record.instance_id) }];
  },
};

function parseTrajectory(record: JsonObject): ParsedLog {
  // `trajectory` lacks the system prompt and the task.
  if (!Array.isArray(record.history)) throw new UnknownShapeError(describeShape("record", record));
  const history = record.history.map(asJsonObject);
  const agentName = history[0]?.agent;
  const messages = history.map(
    (entry): LogMessage =>
      agentName && entry.agent && entry.agent !== agentName
        ? { role: "tool", parts: [buildOmittedPart("subagent message")] }
        : formats["openai-chat"].parseMessage({ tool_call_id: asArray(entry.tool_call_ids)[0], ...entry }),
  );
  const { replay_config: config } = record;
  const { agent } = asJsonObject(typeof config === "string" ? tryParseJson(config) : config);
  return { messages, model: asText(asJsonObject(asJsonObject(agent).model).name), id: asText(record.environment) };
}

function parseMiniMessage(entry: JsonObject): LogMessage[] {
  // The exit status is never sent to the model.
  if (entry.role === "exit") return [];
  const items = entry.object === "response" ? asObjects(entry.output) : [entry];
  return items.map((item) => {
    const role = entry.object === "response" && item.type === "message" ? { role: "assistant" } : {};
    const message = formats[item.type ? "openai-responses" : "openai-chat"].parseMessage({ ...role, ...item });
    return withTimestamp(message, asJsonObject(entry.extra).timestamp ?? entry.timestamp);
  });
}
