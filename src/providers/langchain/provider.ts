import { asArray, asJsonObject } from "../../util/json.ts";
import type { Provider } from "../provider.ts";
import { langchainFormat } from "./format.ts";
import { langchainWriter } from "./write-messages.ts";

const TYPES = new Set<unknown>(["human", "ai", "system", "tool", "generic", "constructor"]);

export const langchainProvider: Provider = {
  format: langchainFormat,
  messageWriter: langchainWriter,
  errorPatterns: {},
  detectionRules: [
    // A `[type, content]` pair.
    { stage: "message", isMatch: (_, message) => typeof asArray(message)[0] === "string" },
    { stage: "message", priority: 50, isMatch: ({ type, role, lc_kwargs }) => TYPES.has(type) && (!role || lc_kwargs) },
    { stage: "message", priority: 10, isMatch: ({ tool_calls }) => "args" in asJsonObject(asArray(tool_calls)[0]) },
    { stage: "body-fallback", priority: 70, isMatch: (body) => body.systemMessage || body.systemPrompt },
    { stage: "body-fallback", priority: 70, isMatch: ({ tools }) => asJsonObject(asArray(tools)[0]).lc_namespace },
  ],
};
