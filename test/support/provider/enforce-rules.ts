import { anthropic } from "./anthropic.ts";
import { bedrock } from "./bedrock.ts";
import { gemini } from "./gemini.ts";
import { openAiChat } from "./openai-chat.ts";
import { openAiResponses } from "./openai-responses.ts";
import { assertValid, listDescendants, RejectionError } from "./validation.ts";

export const protocols = { "openai-chat": openAiChat, "openai-responses": openAiResponses, anthropic, gemini, bedrock };

/** Throws a RejectionError if `body` is invalid. For Claude, returns the function that signs the response's thinking. */
export function enforceRules({ format, body, model, isTokenCountRequest }) {
  assertValid(
    listDescendants(body).every((value) => typeof value !== "string" || value.isWellFormed()),
    "The request body is not valid JSON: no low surrogate in string",
  );
  return protocols[format].validateRequest(body, model, { isTokenCountRequest });
}

/** Returns the provider's validation error message for `body`, or undefined if it is valid. Size is not checked. */
export function findValidationError(format, body, model = body.model ?? body.modelId ?? "") {
  try {
    enforceRules({ format, body, model, isTokenCountRequest: true });
    return undefined;
  } catch (error) {
    if (error instanceof RejectionError) return error.message;
    throw error;
  }
}
