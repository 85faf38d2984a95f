import type { CallPart, Message, Part, ResultPart, Role } from "../../messages/message.ts";
import {
  asJsonObject,
  asObjects,
  asString,
  getFieldText,
  isJsonObject,
  type JsonObject,
  omitFields,
  requireChoice,
  requireObject,
  requireString,
  stringifyField,
} from "../../util/json.ts";
import {
  joinTexts,
  parseCaller,
  parseContent,
  parseOpaqueBlock,
  parseReasoning,
  parseResult,
  parseText,
  withAuthorName,
} from "../shared/content.ts";
import { parseMedia } from "../shared/media.ts";
import { inputCodec } from "./blocks.ts";
import { KIND_BY_CALL_TYPE, KIND_BY_ID_PREFIX, KIND_BY_OUTPUT_TYPE, type ToolKind } from "./tool-kinds.ts";

/** A call with the extra fields that `buildErrorOutput` needs. */
export interface ItemCall extends CallPart {
  readonly itemType?: string;
  readonly isAgentsSdk?: boolean;
}

const ROLES = new Map<unknown, Role>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["assistant", "assistant"],
]);

export function getItemType(item: JsonObject): string {
  return requireString("type", item.type ?? (item.role === undefined && item.id ? "item_reference" : "message"));
}

export function parseMessage(native: JsonObject): Message {
  const item = requireObject("The item", native);
  const type = getItemType(item);
  if (type === "message") {
    const role = requireChoice("role", item.role, ROLES);
    return withAuthorName({ role, parts: parseContent("content", item.content, inputCodec) }, item.name);
  }
  const callKind = KIND_BY_CALL_TYPE.get(type);
  if (callKind) return buildResponse(parseCall(item, callKind));
  const outputKind = KIND_BY_OUTPUT_TYPE.get(type);
  return outputKind ? parseOutput(item, outputKind) : parseOtherItem(item, type);
}

const buildResponse = (parts: readonly Part[]): Message => ({ role: "assistant", parts });

function parseOtherItem(item: JsonObject, type: string): Message {
  switch (type) {
    case "reasoning": {
      const text = joinTexts(item.rawContent) || joinTexts(item.content) || joinTexts(item.summary);
      const providerData = asJsonObject(item.providerData);
      return buildResponse(
        parseReasoning(text, item.encrypted_content ?? providerData.encryptedContent ?? providerData.encrypted_content),
      );
    }
    case "agent_message":
      if (isDelegatedTask(item)) return parseDelegatedTask(item);
      break;
    case "video_read_call_output":
      if (isJsonObject(item.output)) return { role: "tool", parts: parseVideoOutput(item, item.output) };
      break;
    case "compaction":
      return { ...buildResponse(parseReasoning("", item.encrypted_content)), providerCompaction: true };
    case "additional_tools":
    case "mcp_list_tools":
    case "configuration_update":
      return { role: "system", parts: parseOpaqueBlock(item), pinned: true };
    case "compaction_trigger":
      return { role: "system", parts: parseOpaqueBlock(item) };
    case "item_reference":
      return buildResponse([...parseReferencedCall(requireString("id", item.id)), ...parseOpaqueBlock(item)]);
    case "program":
      return buildResponse([buildProviderCall(requireCallId(item), type, getFieldText("code", item.code))]);
    case "program_output":
      return buildResponse(
        parseResult(
          { callId: requireCallId(item), sealed: true },
          parseValueAsText("result", item.result ?? item.output),
        ),
      );
    case "mcp_approval_request":
      return buildResponse([
        buildProviderCall(
          requireString("id", item.id),
          asString(item.name) ?? type,
          getFieldText("arguments", item.arguments),
        ),
      ]);
    case "mcp_approval_response": {
      const callId = requireString("approval_request_id", item.approval_request_id);
      return {
        role: "tool",
        parts: parseResult(
          { callId, sealed: true, ...parseReview(item) },
          parseText("approve", item.approve ? "Approved." : "Denied."),
        ),
      };
    }
  }
  if (type.endsWith("_call")) return buildResponse(parseHostedCall(item, type));
  // An unknown output belongs to the step of the preceding item.
  return { role: type.endsWith("_output") ? "tool" : "assistant", parts: parseOpaqueBlock(item) };
}

/** Excludes a sub-agent's report to its ancestor, and messages between agents that run on the server. */
function isDelegatedTask({ author, recipient, agent }: JsonObject): boolean {
  return !agent && !asString(author)?.startsWith(`${asString(recipient)}/`);
}

function parseDelegatedTask({ author, content }: JsonObject): Message {
  return withAuthorName(
    { role: "user", parts: parseContent("content", content, inputCodec), isDelegatedTask: true },
    author,
  );
}

function parseVideoOutput(item: JsonObject, { frames, audio }: JsonObject): Part[] {
  return [
    ...parseOpaqueBlock(omitFields(item, ["output"])),
    ...asObjects(frames).map(({ image_url }) => parseMedia({ kind: "image", source: image_url })),
    ...asObjects([audio]).map(({ audio_url }) => parseMedia({ kind: "audio", source: audio_url })),
  ];
}

function requireCallId(item: JsonObject): string {
  return requireString("call_id", item.call_id ?? item.callId);
}

function buildProviderCall(id: string, name: string, callArguments: string): CallPart {
  return { type: "call", id, name, arguments: callArguments, byProvider: true };
}

function parseValueAsText(path: string, value: unknown): Part[] {
  return parseText(path, getFieldText(path, value ?? ""));
}

/** A server-side tool search has no call id. */
function getPairingId(item: JsonObject, { name }: ToolKind): string {
  if (name === "tool_search")
    return asString(item.call_id ?? item.callId ?? asJsonObject(item.providerData).call_id) ?? name;
  return name === "local_shell" ? requireString("call_id", item.call_id ?? item.id) : requireCallId(item);
}

function parseCall(item: JsonObject, kind: ToolKind): Part[] {
  const { caller_id, callerId } = asJsonObject(item.caller);
  const call: ItemCall = {
    type: "call",
    id: getPairingId(item, kind),
    name: asString(item.name) ?? kind.name,
    arguments: getFieldText("arguments", item.arguments ?? item.input ?? item.action ?? item.actions ?? item.operation),
    itemType: kind.callType,
    ...((item.async ?? asJsonObject(item.providerData).async) === true && { isAsync: true }),
    ...("callId" in item && { isAgentsSdk: true }),
    ...(kind.name === "tool_search" && item.execution !== "client" && { byProvider: true }),
  };
  return [...parseCaller(caller_id ?? callerId), call];
}

/** An item reference omits the call id, so its output is paired with it by tool kind. */
function parseReferencedCall(id: string): Part[] {
  if (id.startsWith("mcpr_")) return [buildProviderCall(id, "mcp_approval_request", "")];
  const kind = KIND_BY_ID_PREFIX.get(id.split("_", 1)[0]);
  return kind ? [buildProviderCall(kind.name, kind.name, "")] : [];
}

function getOutputFields(item: JsonObject, kind: ToolKind): Pick<ResultPart, "callId" | "name" | "pairing"> {
  // A client may report an event as a function's output, without any call.
  if (item.type === "function_call_output" && (item.call_id ?? item.callId) == null) {
    return { callId: asString(item.id) ?? "", name: asString(item.name) ?? kind.name, pairing: "none" };
  }
  const callId = getPairingId(item, kind);
  return { callId, name: kind.name, ...(callId !== kind.name && { pairing: "by-id" }) };
}

function parseOutput(item: JsonObject, kind: ToolKind): Message {
  const fields = getOutputFields(item, kind);
  if (kind.name === "tool_search") {
    const parts = parseResult({ ...fields, sealed: true }, parseText("tools", stringifyField("tools", item.tools)));
    return { role: item.execution === "client" ? "tool" : "assistant", parts, pinned: true };
  }
  if (kind.name === "shell") {
    const commandOutputs = asObjects(item.output);
    const text = commandOutputs.flatMap(({ stdout, stderr }) => [stdout, stderr].filter(asString)).join("\n");
    const isError = commandOutputs.some(
      ({ outcome }) => (asJsonObject(outcome).exit_code ?? asJsonObject(outcome).exitCode) !== 0,
    );
    return { role: "tool", parts: parseResult({ ...fields, ...(isError && { isError }) }, parseText("output", text)) };
  }
  const flags = item.status === "failed" && { isError: true };
  const content = parseContent("output", isJsonObject(item.output) ? [item.output] : item.output, inputCodec);
  return { role: "tool", parts: parseResult({ ...fields, ...flags }, content) };
}

function parseReview({ approve, reason }: JsonObject): Pick<ResultPart, "review"> {
  return approve === false ? { review: { isDenied: true, reply: asString(reason) ?? "" } } : {};
}

/** Parses a provider-executed tool, whose single item contains both the call and its result. */
function parseHostedCall(item: JsonObject, type: string): Part[] {
  const name = asString(item.name) ?? type.replace(/_call$/, "");
  const callArguments = item.arguments ?? item.action ?? item.queries ?? item.code ?? item.revised_prompt;
  if (item.call_id && callArguments === undefined) return parseOpaqueBlock(item);
  const callId = asString(item.id) ?? name;
  const output = item.error ?? item.output ?? item.outputs ?? item.results ?? item.result;
  const isImage = name.startsWith("image_generation") && output && !item.error;
  const content = isImage ? [parseMedia({ kind: "image", source: output })] : parseValueAsText("output", output);
  return [
    buildProviderCall(callId, name, getFieldText("arguments", callArguments)),
    ...parseResult(
      {
        callId,
        ...(!isImage && { sealed: true }),
        ...(Boolean(item.error) && { isError: true }),
        ...(name === "mcp_approval_response" && parseReview(asJsonObject(item.providerData))),
      },
      content,
    ),
  ];
}
