import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

const LOG_EXTENSION = /\.(?:jsonl?|ndjson|traj)(?:\.gz|\.zst)?$/i;
const CLINE_HISTORY = "api_conversation_history.json";
const OPENHANDS_STATE = "base_state.json";
const OPENHANDS_EVENT = /^(?:event-\d+-[\w-]+|\d+)\.json$/;
const { compare: compareNumerically } = new Intl.Collator("en", { numeric: true });

const listNames = (directory: string): Promise<string[]> => readdir(directory).catch(() => []);

export const isOpenHandsEventFile = (path: string): boolean =>
  basename(dirname(path)) === "events" && OPENHANDS_EVENT.test(basename(path));

/** Lists the files of a directory that is one conversation, in order. Returns undefined for any other `path`. */
export async function findConversationFiles(path: string): Promise<string[] | undefined> {
  const directory = basename(path) === "events" ? dirname(path) : path;
  const names = await listNames(directory);
  if (names.includes(CLINE_HISTORY)) return [join(directory, CLINE_HISTORY)];
  const eventNames = names.includes("events") ? await listNames(join(directory, "events")) : [];
  const eventFiles = eventNames
    .filter((name) => OPENHANDS_EVENT.test(name))
    .sort(compareNumerically)
    .map((name) => join(directory, "events", name));
  if (eventFiles.length === 0) return undefined;
  return names.includes(OPENHANDS_STATE) ? [...eventFiles, join(directory, OPENHANDS_STATE)] : eventFiles;
}

/** Lists the files below `directory` that may be logs, and the directories that are one conversation each. */
export async function listLogPaths(directory: string): Promise<string[]> {
  if (await findConversationFiles(directory)) return [directory];
  const paths: string[][] = [];
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) paths.push(await listLogPaths(path));
    else if (LOG_EXTENSION.test(entry.name)) paths.push([path]);
  }
  return paths.flat().sort();
}
