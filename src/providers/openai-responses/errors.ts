import type { ErrorPatterns } from "../provider.ts";

/** The patterns that both OpenAI APIs use are in `openai-chat/errors.ts`. */
export const errorPatterns: ErrorPatterns = {
  invalidSignature: [
    "invalid_encrypted_content|encrypted content.{0,120}could not be (verified|decrypted)",
    "provided without its required 'reasoning' item",
  ],
  tokenOverflow: ["'input': array too long"],
};
