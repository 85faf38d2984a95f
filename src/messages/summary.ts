import type { Usage } from "./message.ts";

/** A model's summary of a prefix of the conversation. */
export interface Summary {
  readonly text: string;
  /** The number of the last message that it covers. */
  readonly through: number;
  /** The system prompt that the summarizer saw, if any. The summary is used under no other. */
  readonly systemPromptHash?: string | undefined;
  /** The text that a user wrote or edited. `text` starts from it, and every later digest contains it verbatim. */
  readonly editedText?: string | undefined;
  readonly usage?: Usage;
}

/** The model's text, without the lines that it has copied from `editedText`. */
export function getGeneratedText({ text, editedText }: Summary): string {
  if (editedText === undefined) return text;
  const editedLines = new Set(editedText.split("\n").map((line) => line.trim()));
  const newLines = text.split("\n").filter((line) => line.trim() === "" || !editedLines.has(line.trim()));
  return newLines.join("\n").trim();
}

export function joinSummaryTexts(editedText: string | undefined, generatedText: string): string {
  return editedText && generatedText ? `${editedText}\n\n${generatedText}` : (editedText ?? generatedText);
}
