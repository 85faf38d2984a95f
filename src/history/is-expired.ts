import type { ParsedMessage } from "./parsed-message.ts";

/** Whether the provider hides `parsed` from the model, because a user or tool message follows it. */
export function isExpired(
  { messages }: { readonly messages: readonly ParsedMessage[] },
  parsed: ParsedMessage,
): boolean {
  if (!parsed.message.expiresAtNextInput) return false;
  return parsed.index < messages.findLastIndex(({ message }) => message.role === "user" || message.role === "tool");
}
