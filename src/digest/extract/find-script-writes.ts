import { UNKNOWN_WORD } from "./shell-words.ts";

const MAX_WRITES = 20;
/** A string literal or a variable, if it is the entire expression. */
const OPERAND = String.raw`(?:(?<![\w.])(?:pathlib\.)?Path\()?(?<operand>"[^"\n]{1,300}"|'[^'\n]{1,300}'|\w{1,60})`;
const FIRST_ARGUMENT = new RegExp(String.raw`^\s{0,20}${OPERAND}\)?[,)]`);
const RECEIVER = new RegExp(String.raw`(?:^|[\s;:])${OPERAND}\)?$`);
const ASSIGNED_VALUE = new RegExp(String.raw`^${OPERAND}\)?(?:[;\r\n]|, ?\w+ ?=|$)`);
/** Calls of Python, JavaScript, Ruby and PHP that change the file in their first argument, or in the receiver of `method`. */
const WRITE_CALL =
  /\.(?<method>write_text|write_bytes|unlink(?=\((?:\)|missing))|open(?=\(["'][wax]b?["']))\(|\b(?:f?open(?=\((?:[^()\n]|\([^()\n]{0,100}\)){1,200}?, ?(?:mode=)?["'](?:[wax][bt+]?|r\+)["'])|(?:writeFile|appendFile|unlink|copyFile)(?:Sync)?|(?:rm|rename|cp)Sync|(?:os|shutil|fs|Bun|File|FileUtils)\.(?:remove|rename|replace|rmtree|move|copy\w{0,4}|rm\w{0,3}|write|delete)|file_put_contents)\(/;
/** A write call in one of these is only text. An unterminated string ends with its line, or with the program. */
const STRING_OR_COMMENT =
  /""".*?(?:"""|$)|'''.*?(?:'''|$)|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|`(?:[^`\\]|\\.)*`?|(?<!\S)(?:#|\/\/)[^\n]*/;
const TEXT_OR_WRITE_CALL = new RegExp(`(?<text>${STRING_OR_COMMENT.source})|${WRITE_CALL.source}`, "gs");

/** The value of a string literal, or of the last assignment to a variable in `precedingCode`. */
function resolveOperand(operand: string, precedingCode: string): string {
  let literal = operand;
  if (/^\w/.test(operand)) {
    const binding = new RegExp(`\\b${operand} ?= ?|\\b(?:for|def|function)\\b.{0,80}\\b${operand}\\b`, "g");
    const match = [...precedingCode.matchAll(binding)].at(-1);
    const value = match ? precedingCode.slice(match.index + match[0].length) : "";
    literal = ASSIGNED_VALUE.exec(value)?.groups?.operand ?? "";
  }
  return /^["'][^$\\]+$/.test(literal) ? literal.slice(1, -1) : UNKNOWN_WORD;
}

/** The paths that the inline program `code` may change. A computed path is `UNKNOWN_WORD`. */
export function findScriptWrites(code: string): string[] {
  const paths = code
    .matchAll(TEXT_OR_WRITE_CALL)
    .filter(({ groups }) => !groups?.text)
    .take(MAX_WRITES)
    .map(({ 0: call, index, groups }) => {
      const match = groups?.method
        ? RECEIVER.exec(code.slice(Math.max(0, index - 400), index))
        : FIRST_ARGUMENT.exec(code.slice(index + call.length));
      // These calls change their second argument, and the program may have changed its directory.
      const isUnknown = /copy|cp|rename|replace|\.move/.test(call) || code.includes("chdir(");
      return match?.groups?.operand && !isUnknown
        ? resolveOperand(match.groups.operand, code.slice(0, index))
        : UNKNOWN_WORD;
    });
  return [...new Set(paths)];
}
