// Compiled by types.test.ts and never run: `prepare` accepts and returns each SDK's request type without a cast.
import type Anthropic from "@anthropic-ai/sdk";
import { ConverseCommand, type ConverseCommandInput } from "@aws-sdk/client-bedrock-runtime";
import type { GenerateContentParameters, GoogleGenAI } from "@google/genai";
import type { BaseMessage } from "@langchain/core/messages";
import type { AgentInputItem } from "@openai/agents";
import type { ModelMessage } from "ai";
import type OpenAI from "openai";
import { createCompactor, validate } from "../../src/index.ts";

const compactor = createCompactor();

export async function callChat(client: OpenAI, body: OpenAI.ChatCompletionCreateParamsNonStreaming) {
  const { request } = await compactor.prepare(body);
  // @ts-expect-error The result has the request's type, and is not `any`.
  request.contents;
  return (await client.chat.completions.create(request)).choices;
}

export async function callResponses(client: OpenAI, body: OpenAI.Responses.ResponseCreateParamsStreaming) {
  const stream = await client.responses.create((await compactor.prepare(body)).request);
  return stream[Symbol.asyncIterator]();
}

export async function callAnthropic(client: Anthropic, body: Anthropic.MessageCreateParamsNonStreaming) {
  const result = await compactor.prepare(body);
  const retry = await result.recover({ kind: "tokens" });
  return (await client.messages.create((retry ?? result).request)).content;
}

export async function callAnthropicBeta(client: Anthropic, body: Anthropic.Beta.MessageCreateParamsNonStreaming) {
  return client.beta.messages.create((await compactor.compact(body, { max: true })).request);
}

export async function callGemini(client: GoogleGenAI, body: GenerateContentParameters) {
  return client.models.generateContent((await compactor.prepare(body)).request);
}

export async function buildConverseCommand(body: ConverseCommandInput) {
  return [validate(body), new ConverseCommand((await compactor.prepare(body)).request)];
}

export const prepareAiSdkMessages = async (messages: ModelMessage[]): Promise<ModelMessage[]> =>
  (await compactor.prepare(messages)).request;
export const prepareLangchainMessages = async (messages: BaseMessage[]): Promise<BaseMessage[]> =>
  (await compactor.prepare(messages)).request;
export const prepareAgentsItems = async (messages: AgentInputItem[]): Promise<AgentInputItem[]> =>
  (await compactor.prepare(messages)).request;
