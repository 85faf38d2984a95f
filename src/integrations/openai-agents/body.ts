import type { AgentInputItem, ModelRequest } from "@openai/agents";

/** A model call as a Responses body. That format also parses the SDK's own items. */
export interface ResponsesBody {
  readonly input: string | AgentInputItem[];
  readonly instructions: string | undefined;
  readonly tools: readonly unknown[];
  readonly max_output_tokens: number | undefined;
  readonly previous_response_id: string | undefined;
  readonly conversation: string | undefined;
}

interface ToolFields {
  readonly type: string;
  readonly name?: string;
  readonly description?: string;
  readonly parameters?: unknown;
}

type Call = Pick<ModelRequest, "input" | "systemInstructions" | "modelSettings"> &
  Partial<Pick<ModelRequest, "handoffs" | "previousResponseId" | "conversationId">> & {
    readonly tools: readonly ToolFields[];
  };

export function buildResponsesBody({ input, tools, handoffs = [], ...call }: Call): ResponsesBody {
  return {
    input,
    instructions: call.systemInstructions,
    tools: [
      // A tool also holds its implementation, which is not sent.
      ...tools.map(({ type, name, description, parameters }) => ({ type, name, description, parameters })),
      ...handoffs.map(({ toolName: name, toolDescription: description, inputJsonSchema: parameters }) => ({
        type: "function",
        name,
        description,
        parameters,
      })),
    ],
    max_output_tokens: call.modelSettings.maxTokens,
    previous_response_id: call.previousResponseId,
    conversation: call.conversationId,
  };
}
