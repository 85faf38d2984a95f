import { formats } from "../../providers/registry.ts";
import { asJsonObject } from "../../util/json.ts";
import {
  asText,
  buildTextPart,
  type LogMessage,
  type LogParser,
  type RecordLogFormat,
  withTimestamp,
} from "./log-format.ts";
import { checkIgnoredRecord } from "./unknown-shape.ts";

/** Parses a session file. Its content blocks are Anthropic's. */
export const factoryDroid: RecordLogFormat = {
  agentName: "Factory Droid",
  matchesRecord: (record) => record.type === "session_start" && ("title" in record || "cwd" in record),
  createParser(): LogParser {
    const messages: LogMessage[] = [];
    let model = "";
    return {
      addRecord(record): void {
        const message = asJsonObject(record.message ?? record);
        if (record.type === "compaction_state") {
          messages.push({ role: "user", parts: [buildTextPart(record.summaryText)], isSummary: true });
        } else if (record.type !== "message" || message.content === undefined) checkIgnoredRecord(record);
        // A `user_only` message is a notice that the model never receives.
        else if (message.visibility !== "user_only") {
          const role = message.role === "tool" ? "user" : message.role;
          messages.push(
            withTimestamp(formats.anthropic.parseMessage({ role, content: message.content }), record.timestamp),
          );
          model = asText(message.modelId ?? message.model) || model;
        }
      },
      buildLog: () => ({ messages, model }),
    };
  },
};
