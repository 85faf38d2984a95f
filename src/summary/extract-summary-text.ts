import { isRefusal } from "./is-refusal.ts";

const REASONING_NAME = String.raw`(?:\w{1,12}:)?(?:think|thinking|thoughts?|reasoning|reflection|analysis|scratchpad)`;
const REASONING_START = String.raw`<${REASONING_NAME}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel\|?>(?:analysis|thought)`;
const REASONING_END = String.raw`</${REASONING_NAME}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>|<\|channel\|>final<\|message\|>`;
const REASONING_TAG = new RegExp(`(${REASONING_START})|${REASONING_END}`, "gi");

const TOOL_CALL_MARKUP = [
  /<(?:[\w-]{1,12}:)?(?:(?:tool|function)[_-]?(?:calls?|use|code)|call|use_mcp_tool)(?: [^<>\n]{1,200})?>(?=\s*(?:[[{<]|$)|[\w.-]{1,64}\s*[({<])/,
  /<(?:\w{1,12}:)?(?:invoke|function|tool)(?: name)?=/,
  /<[|｜](?:tool[_▁]call|python_tag|DSML|START_ACTION|(?:start\|>assistant<\|)?channel\|>commentary)[^\s>]{0,40}>?(?! [a-z]+ )/,
  /\[TOOL_(?:CALLS?|REQUEST)\](?! [a-z]+ )|(?:assistant )?to=functions\.|functions\.\w{1,64}(?::\d|\(\{)/,
  /<[a-z]{1,20}_[a-z_]{1,30}>\s*<(?:path|command|args|query|result|question)>/,
  /\[\w{1,64}\(\w{1,64}=.{0,999}\)\]$/,
  /Action: \S{1,64}\nAction Input:/,
];
/** Markup that starts a line or a sentence. Inside a sentence, it is only mentioned. */
const TOOL_CALL = new RegExp(
  String.raw`(?:^|[.!:。] ?)[ \t]{0,16}(?:${TOOL_CALL_MARKUP.map(({ source }) => source).join("|")})`,
  "im",
);
const JSON_TOOL_CALL =
  /^[\s[]{0,16}\{(?=[\s\S]{0,300}?"(?:name|tool|tool_name|action)"\s*:)[\s\S]{0,300}?"(?:arguments|parameters|args|input|tool_input|action_input)"\s*:/m;

const CODE = /^```[^\n]*\n[\s\S]*?^```|`[^`\n]{1,400}`/gm;
const FENCE_LINE = /^```.*$/gm;
const GOAL_HEADING = /^[-#*\d. ]{0,8}Goal\b/im;
const HEADING = /^(?:#{1,4} |\*{0,2}\p{L}{2,20}\*{0,2} ?[:：])/gmu;
const SECTION_LABEL = /^[-#*\d. ]{0,8}(?:Goal\b[* ]{0,3}[:：]?|\p{L}{2,20}[* ]{0,3}(?:[:：]|$))\*{0,2}/gimu;
const SUBORDINATE_CLAUSE = /\b(?:why|when|where|whether|if|because|so that) (?:i|we)\b.*/i;
const PLACEHOLDER = /^\P{L}{0,8}(?:n\/a|none|nothing|unknown|not (?:applicable|available))?\P{L}{0,8}$/iu;

/** Returns a summarizer's text without its reasoning. Throws if no summary remains. */
export function extractSummaryText(responseText: string): string {
  const text = removeReasoning(responseText).trim();
  if (!text) throw new Error("The summarizer returned no text.");
  const hasSections = GOAL_HEADING.test(text) || (text.match(HEADING)?.length ?? 0) >= 3;
  if (hasSections ? endsWithToolCall(text) : containsToolCall(text)) {
    throw new Error("The summarizer returned tool-call markup.");
  }
  if (hasSections ? hasOnlyRefusal(text) : isRefusal(text)) throw new Error("The summarizer refused the request.");
  return text;
}

/** Whether a section declines the request, and no other has content. */
function hasOnlyRefusal(text: string): boolean {
  const sections = text.split(SECTION_LABEL).map((section) => section.trim());
  // A goal may mention an inability, as in "explain why I can't help".
  const declines = (section: string): boolean => isRefusal(section.replace(SUBORDINATE_CLAUSE, ""));
  return sections.some(declines) && sections.every((section) => declines(section) || PLACEHOLDER.test(section));
}

/** Preserves indexes. */
function maskCode(text: string): string {
  return text.replace(CODE, (code) => "`".repeat(code.length));
}

function containsToolCall(text: string): boolean {
  const maskedText = maskCode(text);
  // A code block is a quotation only if there is a summary around it.
  const hasProse = maskedText.replaceAll("`", "").trim().length > 120;
  if (!hasProse && /^```tool_(?:code|call|use)/m.test(text)) return true;
  const searchedText = hasProse ? maskedText : text.replace(FENCE_LINE, "");
  return TOOL_CALL.test(searchedText) || JSON_TOOL_CALL.test(searchedText);
}

/** Detects a call that follows the summary's last section. */
function endsWithToolCall(text: string): boolean {
  const maskedText = maskCode(text);
  const lastHeadingIndex = [...maskedText.matchAll(HEADING)].at(-1)?.index ?? 0;
  return text.endsWith(">") && TOOL_CALL.test(maskedText.slice(lastHeadingIndex).replace(/^.*/, ""));
}

/** Removes each block that starts a line, and the text before an end tag whose start tag the chat template prefilled. */
function removeReasoning(text: string): string {
  let result = "";
  let copiedIndex = 0;
  let openTag: string | undefined;
  let isFirstTag = true;
  const maskedText = maskCode(text);
  for (const { 0: tag, 1: startTag, index } of text.matchAll(REASONING_TAG)) {
    const endIndex = index + tag.length;
    const [before, after] = [text.slice(Math.max(0, index - 16), index), text.slice(endIndex, endIndex + 16)];
    const isQuoted = /[`"'(]$/.test(before) && /^[`"')]/.test(after);
    if (isQuoted || (!openTag && maskedText[index] === "`")) continue;
    if (openTag) {
      const closesOtherElement = tag.startsWith("</") && tag.toLowerCase() !== `</${openTag.slice(1).toLowerCase()}`;
      if (startTag || closesOtherElement) continue;
      [openTag, copiedIndex] = [undefined, endIndex];
    } else if (startTag) {
      const startsLine = index === copiedIndex || /(?:^|\n)\s*$/.test(before);
      if (startsLine && !/^ (?:tags?|blocks?|is|and)\b/.test(after)) {
        result += text.slice(copiedIndex, index);
        openTag = tag;
      }
    } else if (isFirstTag && endsPrefilledReasoning(text.slice(0, index), text.slice(endIndex))) {
      copiedIndex = endIndex;
    }
    isFirstTag = false;
  }
  return openTag ? result : result + text.slice(copiedIndex);
}

function endsPrefilledReasoning(before: string, after: string): boolean {
  if (GOAL_HEADING.test(after.trimStart())) return true;
  const isInsideSentence = /[^.!?\s] $/.test(before.slice(-2)) || /^(?: [a-z]|[.,;])/.test(after);
  return !isInsideSentence && !GOAL_HEADING.test(before.trimStart().slice(0, 16));
}
