import type { Part } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { redactSecrets, redactSecretsAsync } from "../util/redact-secrets.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";
import type { SummaryTask } from "./summary-task.ts";

async function redactPart(part: Part, yieldIfDue: () => Promise<void> | undefined): Promise<Part> {
  if (part.type === "call") return { ...part, arguments: await redactSecretsAsync(part.arguments, yieldIfDue) };
  return "text" in part ? { ...part, text: await redactSecretsAsync(part.text, yieldIfDue) } : part;
}

/** Returns `task` without credentials in any text that a transcript prompt is built from. */
export async function redactTask(task: SummaryTask): Promise<SummaryTask> {
  const { options, input, baseSummary, signal } = task;
  const range: NumberedMessage[] = [];
  const yieldToEventLoop = createEventLoopYielder();
  const yieldIfDue = (): Promise<void> | undefined => yieldToEventLoop()?.then(() => signal.throwIfAborted());
  for (const numbered of task.range) {
    const parts: Part[] = [];
    for (const part of numbered.message.parts) parts.push(await redactPart(part, yieldIfDue));
    range.push({ ...numbered, message: { ...numbered.message, parts } });
  }
  return {
    ...task,
    range,
    options: { ...options, summaryPrompt: options.summaryPrompt && redactSecrets(options.summaryPrompt) },
    input: { ...input, focus: input.focus && redactSecrets(input.focus) },
    baseSummary: baseSummary && { ...baseSummary, text: redactSecrets(baseSummary.text) },
  };
}
