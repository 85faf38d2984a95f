// Maps each member of the SDKs' unions to the first part that it is parsed as. types.test.ts compiles this file, so a
// type that an SDK adds or removes is an error here; sdk-unions.test.ts compares each entry with the parser.
import type Anthropic from "@anthropic-ai/sdk";
import type { ContentBlock, ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import type { Part as GeminiPart } from "@google/genai";
import type { ContentBlock as LangchainBlock } from "@langchain/core/messages";
import type { AgentInputItem } from "@openai/agents";
import type { ModelMessage, ToolResultPart } from "ai";
import type OpenAI from "openai";
import type { BetaResponseInputItem } from "openai/resources/beta/responses/responses";
import type { Part } from "../../src/messages/message.ts";

/** `opaque` is counted by its JSON and never edited. `none` yields no part. */
type Classification<Type extends string> = Record<Type, Part["type"] | "none">;
type TypeTag<Union> = Union extends { type?: infer Tag } ? Extract<Tag, string> : never;
type Element<Union, Field extends string> = Union extends unknown
  ? Field extends keyof Union
    ? Extract<Union[Field], readonly unknown[]>[number]
    : never
  : never;

type ResponsesItem = OpenAI.Responses.ResponseInputItem | BetaResponseInputItem;
type ResponsesBlock =
  | Element<Extract<ResponsesItem, { role: string } | { type: "agent_message" }>, "content">
  | Element<Extract<ResponsesItem, { type: "function_call_output" }>, "output">;
type MessagesBlock = Anthropic.Beta.BetaContentBlockParam | Anthropic.ContentBlockParam;
type AnthropicBlock = MessagesBlock | Element<Extract<MessagesBlock, { type: "tool_result" }>, "content">;
type AiSdkPart =
  Element<ModelMessage, "content"> | Element<Extract<ToolResultPart["output"], { type: "content" }>, "value">;

export const RESPONSES_ITEMS: Classification<TypeTag<ResponsesItem | AgentInputItem>> = {
  additional_tools: "opaque",
  agent_message: "text",
  apply_patch_call: "call",
  apply_patch_call_output: "result",
  clock_call: "opaque",
  clock_call_output: "opaque",
  code_interpreter_call: "call",
  compaction: "reasoning",
  compaction_trigger: "opaque",
  computer_call: "call",
  computer_call_output: "result",
  computer_call_result: "result",
  configuration_update: "opaque",
  current_time_reminder: "opaque",
  custom_tool_call: "call",
  custom_tool_call_output: "result",
  file_search_call: "call",
  function_call: "call",
  function_call_output: "result",
  function_call_result: "result",
  hosted_tool_call: "call",
  image_generation_call: "call",
  item_reference: "opaque",
  local_shell_call: "call",
  local_shell_call_output: "result",
  mcp_approval_request: "call",
  mcp_approval_response: "result",
  mcp_call: "call",
  mcp_list_tools: "opaque",
  message: "text",
  multi_agent_call: "call",
  multi_agent_call_output: "opaque",
  program: "call",
  program_output: "result",
  reasoning: "reasoning",
  reasoning_deadline: "opaque",
  shell_call: "call",
  shell_call_output: "result",
  tool_search_call: "call",
  tool_search_output: "result",
  unknown: "opaque",
  video_metadata_call: "opaque",
  video_metadata_call_output: "opaque",
  video_read_call: "opaque",
  video_read_call_output: "opaque",
  web_search_call: "call",
};

export const RESPONSES_BLOCKS: Classification<TypeTag<ResponsesBlock>> = {
  encrypted_content: "opaque",
  input_audio: "media",
  input_file: "media",
  input_image: "media",
  input_text: "text",
  input_video_reference: "opaque",
  output_text: "text",
  refusal: "text",
};

export const CHAT_BLOCKS: Classification<TypeTag<Element<OpenAI.ChatCompletionMessageParam, "content">>> = {
  file: "media",
  image_url: "media",
  input_audio: "media",
  refusal: "text",
  text: "text",
};

export const ANTHROPIC_BLOCKS: Classification<TypeTag<AnthropicBlock>> = {
  advisor_tool_result: "result",
  bash_code_execution_tool_result: "result",
  browser_state: "opaque",
  code_execution_tool_result: "result",
  compaction: "opaque",
  container_upload: "opaque",
  document: "media",
  fallback: "opaque",
  image: "media",
  mcp_tool_listing: "opaque",
  mcp_tool_result: "result",
  mcp_tool_use: "call",
  redacted_thinking: "reasoning",
  search_result: "text",
  server_tool_use: "call",
  text: "text",
  text_editor_code_execution_tool_result: "result",
  thinking: "reasoning",
  tool_addition: "opaque",
  tool_reference: "opaque",
  tool_removal: "opaque",
  tool_result: "result",
  tool_search_tool_result: "result",
  tool_use: "call",
  web_fetch_tool_result: "result",
  web_search_tool_result: "result",
};

export const GEMINI_FIELDS: Classification<keyof GeminiPart> = {
  audioMetadata: "opaque",
  audioTranscription: "opaque",
  codeExecutionResult: "opaque",
  documentMetadata: "opaque",
  executableCode: "opaque",
  fileData: "media",
  functionCall: "call",
  functionResponse: "result",
  imageMetadata: "opaque",
  inlineData: "media",
  mediaProcessing: "opaque",
  mediaResolution: "opaque",
  partMetadata: "opaque",
  speechMetadata: "opaque",
  spreadsheetMetadata: "opaque",
  text: "text",
  thought: "reasoning",
  thoughtSignature: "none",
  toolCall: "opaque",
  toolResponse: "opaque",
  videoMetadata: "opaque",
};

export const BEDROCK_FIELDS: Classification<keyof ContentBlock | keyof ToolResultContentBlock> = {
  $unknown: "opaque",
  audio: "media",
  cachePoint: "none",
  citationsContent: "text",
  document: "media",
  guardContent: "text",
  image: "media",
  json: "text",
  reasoningContent: "reasoning",
  searchResult: "text",
  text: "text",
  toolAddition: "opaque",
  toolRemoval: "opaque",
  toolResult: "result",
  toolUse: "call",
  video: "media",
};

export const AI_SDK_PARTS: Classification<TypeTag<AiSdkPart>> = {
  custom: "opaque",
  file: "media",
  "file-data": "media",
  "file-id": "media",
  "file-reference": "media",
  "file-url": "media",
  image: "media",
  "image-data": "media",
  "image-file-id": "media",
  "image-file-reference": "media",
  "image-url": "media",
  reasoning: "reasoning",
  "reasoning-file": "media",
  text: "text",
  "tool-approval-request": "opaque",
  "tool-approval-response": "opaque",
  "tool-call": "call",
  "tool-result": "result",
};

export const LANGCHAIN_BLOCKS: Classification<TypeTag<LangchainBlock.Standard>> = {
  audio: "media",
  file: "media",
  image: "media",
  invalid_tool_call: "opaque",
  non_standard: "opaque",
  reasoning: "reasoning",
  refusal: "text",
  server_tool_call: "opaque",
  server_tool_call_chunk: "opaque",
  server_tool_call_result: "opaque",
  text: "text",
  "text-plain": "text",
  tool_call: "call",
  tool_call_chunk: "none",
  video: "media",
};
