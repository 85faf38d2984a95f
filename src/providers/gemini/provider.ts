import type { Provider } from "../provider.ts";
import { errorPatterns } from "./errors.ts";
import { geminiFormat } from "./format.ts";
import { geminiWriter } from "./write-messages.ts";

export const geminiProvider: Provider = {
  format: geminiFormat,
  messageWriter: geminiWriter,
  errorPatterns,
  detectionRules: [
    { stage: "body", priority: 30, isMatch: (body) => body.messages === undefined && body.contents !== undefined },
    { stage: "message", priority: 30, isMatch: ({ parts, content }) => parts && content === undefined },
  ],
};
