import { createRuleMatcher } from "../../harnesses/registry.ts";

const isUnansweredNotice = createRuleMatcher("unansweredNotices");
/** The tool may have failed with such a message, or the user may have quoted it. */
const ERROR_MESSAGE =
  /^\W{0,3}(?:(?:\w{0,30}error|\w{1,30}exception)(?: -?\d{1,6})?[:\]>]|traceback \(|(?:request |operation )?timed out\b)/i;
const ERROR_QUESTION =
  /\b(?:errors?|exception|traceback|stack trace|logs?|output|paste|prints?|do you (?:see|get)|happens)\b/i;
const PERSONAL_WORDING = /(?<=^|\s)(?:I(?:['’][a-z]{1,2})?|[Mm]y|me|[Ww]e|is what)(?=[\s,.!?]|$)/;

/** Whether `text`, the result of a question tool, is the user's words. `question` includes the options that it offers. */
export function isUserAnswer(text: string, question: string): boolean {
  if (text === "") return false;
  const isOption = question.split(/\s*["[\],:]\s*/).includes(text);
  if (isUnansweredNotice(text)) return isOption;
  return isOption || !ERROR_MESSAGE.test(text) || PERSONAL_WORDING.test(text) || ERROR_QUESTION.test(question);
}
