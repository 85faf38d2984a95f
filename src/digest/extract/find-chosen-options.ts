import type { CallPart } from "../../messages/message.ts";
import { asArray, asJsonObject } from "../../util/json.ts";
import { getArgumentText, parseArguments } from "./call-arguments.ts";
import type { RawLine } from "./index-lines.ts";
import { abbreviateText } from "./text.ts";

const MAX_OPTIONS = 40;
const MAX_OPTION_LENGTH = 400;

/** The described options of a question tool's `call` whose label is in `answer`, as a JSON string or as the whole answer. */
export function findChosenOptions(call: CallPart, answer: string): RawLine[] {
  const args = parseArguments(call);
  const options = [args, ...asArray(args.questions)].flatMap((question) => asArray(asJsonObject(question).options));
  return options.slice(0, MAX_OPTIONS).flatMap((option): RawLine[] => {
    const [label, description] = ["label", "description"].map((key) => getArgumentText(asJsonObject(option)[key]));
    const isChosen = label && description && (answer.includes(JSON.stringify(label)) || answer.trim() === label);
    const text = abbreviateText(`${label}: ${description}`, MAX_OPTION_LENGTH);
    return isChosen ? [{ text, kind: "record", followsGap: true }] : [];
  });
}
