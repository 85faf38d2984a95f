import type { JsonObject } from "../../util/json.ts";

/** A kind of client-executed tool: its call and its output are separate items. */
export interface ToolKind {
  /** The default name for a call without one. */
  readonly name: string;
  readonly callType: string;
  readonly outputType: string;
  /** The output's type in the Agents SDK, if different. */
  readonly agentsOutputType?: string;
  /** The prefix of the server's ids for such calls. */
  readonly idPrefix: string;
  /** The fields of an output that reports a failure. */
  buildErrorFields(text: string, isAgentsSdk: boolean): JsonObject;
}

/** A computer call's output must be a screenshot, so this single pixel is the placeholder. */
const BLANK_SCREENSHOT_URL =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

export function buildBlankScreenshot(isAgentsSdk: boolean): JsonObject {
  return { type: "computer_screenshot", [isAgentsSdk ? "data" : "image_url"]: BLANK_SCREENSHOT_URL };
}

const buildTextOutput = (output: string): JsonObject => ({ output });

export const FUNCTION_KIND: ToolKind = {
  name: "function",
  callType: "function_call",
  outputType: "function_call_output",
  agentsOutputType: "function_call_result",
  idPrefix: "fc",
  buildErrorFields: buildTextOutput,
};

const TOOL_KINDS: readonly ToolKind[] = [
  FUNCTION_KIND,
  {
    name: "custom_tool",
    callType: "custom_tool_call",
    outputType: "custom_tool_call_output",
    idPrefix: "ctc",
    buildErrorFields: buildTextOutput,
  },
  {
    name: "local_shell",
    callType: "local_shell_call",
    outputType: "local_shell_call_output",
    idPrefix: "lsh",
    buildErrorFields: buildTextOutput,
  },
  {
    name: "shell",
    callType: "shell_call",
    outputType: "shell_call_output",
    idPrefix: "sh",
    buildErrorFields: (stderr, isAgentsSdk) => ({
      output: [{ stdout: "", stderr, outcome: { type: "exit", [isAgentsSdk ? "exitCode" : "exit_code"]: 1 } }],
    }),
  },
  {
    name: "apply_patch",
    callType: "apply_patch_call",
    outputType: "apply_patch_call_output",
    idPrefix: "apc",
    buildErrorFields: (output) => ({ status: "failed", output }),
  },
  {
    name: "computer",
    callType: "computer_call",
    outputType: "computer_call_output",
    agentsOutputType: "computer_call_result",
    idPrefix: "cu",
    buildErrorFields: (_, isAgentsSdk) => ({ output: buildBlankScreenshot(isAgentsSdk) }),
  },
  {
    name: "tool_search",
    callType: "tool_search_call",
    outputType: "tool_search_output",
    idPrefix: "tsc",
    buildErrorFields: () => ({ execution: "client", tools: [] }),
  },
];

const indexToolKinds = (getKeys: (kind: ToolKind) => string[]): ReadonlyMap<unknown, ToolKind> =>
  new Map(TOOL_KINDS.flatMap((kind) => getKeys(kind).map((key) => [key, kind] as const)));

export const KIND_BY_CALL_TYPE = indexToolKinds(({ callType }) => [callType]);
export const KIND_BY_OUTPUT_TYPE = indexToolKinds(({ outputType, agentsOutputType = outputType }) => [
  outputType,
  agentsOutputType,
]);
export const KIND_BY_ID_PREFIX = indexToolKinds(({ idPrefix }) => [idPrefix]);
