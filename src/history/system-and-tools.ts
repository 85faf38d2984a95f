import { isRecallTool } from "../messages/recall-tool-name.ts";
import type { RequestFields } from "../providers/format.ts";
import { hashStrings } from "../util/hash-strings.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { appendToSnapshot, createSnapshot, type MessageSnapshot, matchesSnapshot } from "./message-snapshot.ts";
import type { ParseOptions } from "./parsed-message.ts";

/** The billed content of a request outside its messages. */
export interface SystemAndTools {
  readonly systemHash: string;
  readonly systemTokens: number;
  readonly toolTokens: number;
  readonly bytes: number;
  /** The name under which the request offers the recall tool. */
  readonly recallToolName: string | undefined;
  readonly snapshot: MessageSnapshot;
}

/** Returns `cached` when the system prompt and the tools are unchanged. */
export function* parseSystemAndTools(
  fields: RequestFields,
  cached: SystemAndTools | undefined,
  { format, tokenCounter }: ParseOptions,
): Interruptible<SystemAndTools> {
  const inlineRecallToolName = format.getInlineToolNames?.(fields.messages).find(isRecallTool);
  const values = [fields.system, fields.tools, inlineRecallToolName];
  if (cached && values.every((value, index) => matchesSnapshot(cached.snapshot, index, value))) return cached;
  const snapshot = createSnapshot();
  for (const [index, value] of values.entries())
    appendToSnapshot(snapshot, value, index ? "A tool" : "The system prompt");
  const systemText = format.parseSystem(fields.system);
  const tools = format.parseTools(fields.tools);
  yield;
  return {
    snapshot,
    systemHash: hashStrings([systemText]),
    systemTokens: tokenCounter.countTokens(systemText),
    toolTokens: tokenCounter.countTokens(tools.text),
    bytes: systemText.length + tools.text.length,
    recallToolName: tools.names.find(isRecallTool) ?? inlineRecallToolName,
  };
}
