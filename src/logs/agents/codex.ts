import { getMessageText } from "../../messages/message.ts";
import { formats } from "../../providers/registry.ts";
import { asJsonObject, asObjects, type JsonObject } from "../../util/json.ts";
import {
  asText,
  buildTextPart,
  type LogMessage,
  type LogParser,
  type RecordLogFormat,
  withTimestamp,
} from "./log-format.ts";

/** Text that Codex injects in the user role. It does not start a turn. */
const INJECTED_TEXT =
  /^\s*(<(environment_context|user_instructions|user_shell_command|turn_aborted|skill|subagent_notification)>|# AGENTS\.md instructions)/;
const LEGACY_ITEM_TYPE = /^message$|_call$|_output$/;
const METADATA_ITEM_TYPES = new Set<unknown>(["ghost_snapshot", "compaction", "compaction_summary"]);
const RECORD_TYPES = new Set<unknown>(["session_meta", "response_item", "event_msg", "turn_context", "compacted"]);

export const codex: RecordLogFormat = {
  agentName: "Codex",
  matchesRecord: (record) => (RECORD_TYPES.has(record.type) && "payload" in record) || isLegacyRecord(record),
  createParser(): LogParser {
    const messages: LogMessage[] = [];
    const turnStartIndexes: number[] = [];
    let instructions = "";
    let model = "";

    function addItem(item: JsonObject, timestamp?: unknown): void {
      if (!item.type || METADATA_ITEM_TYPES.has(item.type)) return;
      const message = formats["openai-responses"].parseMessage(item);
      const startsTurn = message.role === "user" && !INJECTED_TEXT.test(getMessageText(message));
      if (startsTurn) turnStartIndexes.push(messages.length);
      messages.push(withTimestamp(message, timestamp));
    }

    return {
      addRecord(record): void {
        const payload = asJsonObject(record.payload);
        switch (record.type) {
          case "session_meta":
            instructions ||= asText(asJsonObject(payload.base_instructions).text);
            break;
          case "turn_context":
            model = asText(payload.model) || model;
            break;
          case "event_msg":
            if (
              payload.type === "thread_rolled_back" &&
              typeof payload.num_turns === "number" &&
              payload.num_turns >= 1
            )
              messages.length = turnStartIndexes.splice(-payload.num_turns)[0] ?? messages.length;
            break;
          case "compacted":
            // The originals precede this record, unless the log was forked from another log.
            if (turnStartIndexes.length > 0) break;
            if (payload.replacement_history) for (const item of asObjects(payload.replacement_history)) addItem(item);
            else messages.push({ role: "user", parts: [buildTextPart(payload.message)], isSummary: true });
            break;
          case "response_item":
            addItem(payload, record.timestamp);
            break;
          default:
            if (LEGACY_ITEM_TYPE.test(asText(record.type))) addItem(record);
        }
      },
      buildLog: () => ({ messages: [{ role: "system", parts: [buildTextPart(instructions)] }, ...messages], model }),
    };
  },
};

/** Early releases wrote the header and the items without a `payload` wrapper. */
function isLegacyRecord(record: JsonObject): boolean {
  return record.record_type === "state" || ("timestamp" in record && "instructions" in record && !("input" in record));
}
