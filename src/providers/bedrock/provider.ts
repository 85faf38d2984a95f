import type { Provider } from "../provider.ts";
import { errorPatterns, hasWindowStopReason } from "./errors.ts";
import { bedrockFormat } from "./format.ts";
import { bedrockWriter } from "./write-messages.ts";

const BLOCK_FIELDS = ["text", "toolUse", "toolResult", "image", "document"];

export const bedrockProvider: Provider = {
  format: bedrockFormat,
  messageWriter: bedrockWriter,
  errorPatterns,
  hasWindowStopReason,
  detectionRules: [
    { stage: "body", priority: 10, isMatch: ({ modelId }) => modelId },
    { stage: "body", isMatch: (body) => body.messages !== undefined && (body.inferenceConfig || body.toolConfig) },
    { stage: "block", isMatch: (block) => typeof block.type !== "string" && BLOCK_FIELDS.some((key) => block[key]) },
  ],
};
