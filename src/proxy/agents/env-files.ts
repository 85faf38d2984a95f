import { statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseEnv } from "node:util";
import type { Variables } from "./agent.ts";
import { listAncestors, readOptionalFile } from "./config-files.ts";

export interface EnvFile {
  readonly path: string;
  readonly variables: Variables;
}

const ENV_FILE_NAME = /\.env(?:\.\w+)*$/;

/** Follows dotenv, which also accepts `NAME: value`, a tab after `export`, and CR as a line ending. */
export function parseEnvFile(text: string): Variables {
  return parseEnv(text.replace(/\r\n?/g, "\n").replace(/^[^\S\n]*(?:export[ \t]+)?(\w+)(?::[ \t]|=)/gm, "$1="));
}

/** The files that an unknown agent may load: those that `command` names, and those in the usual directories. */
export function loadPossibleEnvFiles(command: readonly string[]): EnvFile[] {
  const directories = [...listAncestors(process.cwd()), homedir()];
  const paths = [
    ...command.filter((arg) => ENV_FILE_NAME.test(arg)).map((arg) => arg.replace(/^-[\w-]+=/, "")),
    ...directories.flatMap((directory) => [join(directory, ".env.local"), join(directory, ".env")]),
  ];
  return paths.flatMap((path) => {
    try {
      // A password manager may provide the file as a named pipe, which only the agent should read.
      return statSync(path).isFile() ? { path, variables: parseEnvFile(readOptionalFile(path) ?? "") } : [];
    } catch {
      return [];
    }
  });
}
