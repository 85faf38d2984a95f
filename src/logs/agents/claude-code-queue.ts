import { getParts } from "../../messages/message.ts";
import type { JsonObject } from "../../util/json.ts";
import { asText, buildTextPart, type LogMessage } from "./log-format.ts";

/** Tracks input that was submitted during a turn. Some releases log it only as `queue-operation` records. */
export interface InputQueue {
  addOperation(record: JsonObject): void;
  /** Registers a user message, so that its queued copy is not returned as well. */
  addUserMessage(message: LogMessage): void;
  /** Returns the input that was delivered to the model since the previous call and has no record of its own. */
  takeUnloggedMessages(): LogMessage[];
}

export function createInputQueue(): InputQueue {
  const queuedTexts = new Set<{ readonly text: string }>();
  const deliveredTexts: string[] = [];
  const loggedTexts = new Set<string>();
  return {
    addOperation({ operation, content, reason }): void {
      const text = asText(content);
      if (operation === "enqueue") queuedTexts.add({ text });
      // The `pop` operations return input to the editor, and `dequeue` starts a turn that has a record.
      else if (operation === "popAll") queuedTexts.clear();
      else {
        const entry =
          operation === "popOne" && !text
            ? [...queuedTexts].at(-1)
            : queuedTexts.values().find((queued) => !text || queued.text === text);
        if (entry) queuedTexts.delete(entry);
        if (operation === "remove" && reason !== "pulled_back") deliveredTexts.push(entry?.text ?? text);
      }
    },
    addUserMessage(message): void {
      for (const { text } of getParts(message, "text")) loggedTexts.add(text.trim());
    },
    takeUnloggedMessages(): LogMessage[] {
      const texts = deliveredTexts.splice(0).filter((text) => text && !loggedTexts.has(text.trim()));
      loggedTexts.clear();
      return texts.map((text) => ({ role: "user", parts: [buildTextPart(text)] }));
    },
  };
}
