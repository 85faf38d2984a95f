import type { Message } from "../../messages/message.ts";

/** A counter or a tool's name has no long run of letters and digits with several of each. */
const RANDOM_RUN = /(?=(?:\d*[a-z]){3})(?=(?:[a-z]*\d){2})[a-z\d]{12}/i;

export function isRandomCallId(id: string): boolean {
  return RANDOM_RUN.test(id) && !/0{4}/.test(id);
}

export function hasRandomCallId({ parts }: Message): boolean {
  return parts.some((part) =>
    isRandomCallId(part.type === "call" ? part.id : part.type === "result" ? part.callId : ""),
  );
}
