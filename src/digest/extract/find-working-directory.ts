import { mergePatternSources } from "../../harnesses/registry.ts";
import { getMessageText, type Message } from "../../messages/message.ts";
import type { NumberedMessage } from "../../messages/numbered-message.ts";
import type { PartParser } from "./create-part-parser.ts";
import type { ToolCallDescription } from "./describe-tool-call.ts";
import { memoizeWeakly } from "./memoize-weakly.ts";

export interface WorkingDirectory {
  readonly path: string | undefined;
  /** Whether `path` is only the common prefix of the calls' paths. */
  readonly isInferred: boolean;
  /** Whether a command ran in another directory, or entered one that its shell may have kept. */
  readonly hasExceptions: boolean;
  /** Removes the directory prefix from each path in `text`, up to a `cd` to another directory. */
  relativizePaths(text: string): string;
}

const ABSOLUTE_PATH = /((?:\/|[A-Z]:\\)[^\n<`]{1,300})/;
const DECLARED_DIRECTORY = new RegExp(mergePatternSources("workingDirectoryPrefixes") + ABSOLUTE_PATH.source, "i");
const PROJECT_SUBDIRECTORY = /(?<=\w)[\\/](?:src|lib|tests?|internal|pkg|cmd|packages|crates|docs)(?:[\\/].*)?$/;
const OPENING_MESSAGE_COUNT = 6;
const RECENT_MESSAGE_COUNT = 300;
const DIRECTORY_CHANGE_MESSAGE_COUNT = 4000;
const NO_DIRECTORY: WorkingDirectory = {
  path: undefined,
  isInferred: false,
  hasExceptions: false,
  relativizePaths: (text) => text,
};

const findDeclaredDirectory = memoizeWeakly((message: Message): string | undefined => {
  if (message.role === "assistant") return undefined;
  return DECLARED_DIRECTORY.exec(getMessageText(message).slice(0, 100_000))?.[1]?.replace(/[.,;] .*|[\s.]$/, "");
});

/** The deepest directory that contains at least 70% of `paths`. */
function findCommonDirectory(paths: ReadonlySet<string>): string | undefined {
  const pathCounts = new Map<string, number>();
  for (const path of paths) {
    for (const { index } of path.matchAll(/(?<=[^:])[\\/]/g)) {
      pathCounts.set(path.slice(0, index), (pathCounts.get(path.slice(0, index)) ?? 0) + 1);
    }
  }
  const deepest = [...pathCounts].findLast(([, pathCount]) => pathCount > 1 && pathCount >= 0.7 * paths.size);
  return deepest?.[0].replace(PROJECT_SUBDIRECTORY, "");
}

/** In order of precedence: `configuredPath`, the opening messages, the newest call's directory, the common prefix. */
export function findWorkingDirectory(
  messageLists: readonly (readonly NumberedMessage[])[],
  parser: PartParser,
  configuredPath: string | undefined,
): WorkingDirectory {
  function listCalls(messageCount: number): ToolCallDescription[] {
    const descriptions: ToolCallDescription[] = [];
    for (const messages of messageLists) {
      for (const { message } of messages.slice(-messageCount)) {
        for (const part of message.parts) if (part.type === "call") descriptions.push(parser.describeCall(part));
      }
    }
    return descriptions;
  }
  const calls = listCalls(RECENT_MESSAGE_COUNT);
  const openingMessages = messageLists.flatMap((messages) => messages.slice(0, OPENING_MESSAGE_COUNT));
  const isAbsolute = (path: string | undefined): path is string => /^(?:\/|[A-Z]:\\)/i.test(path ?? "");
  const declaredPath =
    configuredPath ||
    openingMessages.map(({ message }) => findDeclaredDirectory(message)).find(Boolean) ||
    calls.map(({ directory }) => directory).findLast(isAbsolute);
  const rawPath = declaredPath ?? findCommonDirectory(new Set(calls.map(({ path }) => path).filter(isAbsolute)));
  const path = rawPath?.replace(/[\\/]$/, "") || undefined;
  if (!path) return NO_DIRECTORY;
  const recentCalls = listCalls(DIRECTORY_CHANGE_MESSAGE_COUNT);
  // After a change of directory, a relative path has no single meaning.
  if (recentCalls.some(({ newDirectory = path }) => newDirectory !== path)) return NO_DIRECTORY;
  const escapedPath = RegExp.escape(path);
  const prefix = new RegExp(
    `^cd ${escapedPath} && |(?<![\\w./-])${escapedPath}(?:[\\\\/](?=[^\\s"'])|([\\\\/]?(?![^\\s"'])))`,
    "g",
  );
  const afterChange = new RegExp(`(?<=\\bcd (?!["']?${escapedPath}["'\\s])\\S{1,400}) .*`, "s");
  const isElsewhere = (other = path): boolean => other !== path && other !== ".";
  return {
    path,
    isInferred: declaredPath === undefined,
    hasExceptions: recentCalls.some((call) => isElsewhere(call.directory) || isElsewhere(call.enteredDirectory)),
    relativizePaths(text): string {
      if (!text.includes(path)) return text;
      const { index } = (text.includes("cd ") && afterChange.exec(text)) || { index: text.length };
      // Group 1 participates only if the match is the directory itself.
      return (
        text.slice(0, index).replace(prefix, (_, pathEnd) => (pathEnd === undefined ? "" : ".")) + text.slice(index)
      );
    },
  };
}
