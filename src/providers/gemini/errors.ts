import type { ErrorPatterns } from "../provider.ts";

export const errorPatterns: ErrorPatterns = {
  rateLimit: ["resource_exhausted"],
  invalidSignature: ["(invalid|corrupted) thought.signature|thought.signature is (not valid|invalid)"],
  byteOverflow: ["payload size exceeds"],
  byteLimit: ["payload size exceeds the limit: # bytes"],
  windowTokens: ["tokens allowed \\(?#"],
  inputTokens: ["token count (?:\\(|of )#"],
};
