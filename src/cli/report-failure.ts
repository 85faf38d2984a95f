import { CommanderError } from "commander";
import { FoldbackError } from "../util/errors.ts";
import { applyStyle, escapeControlCharacters } from "./terminal.ts";

const GENERIC_EXIT_CODE = 1;
const USAGE_EXIT_CODE = 2;
export const STORE_FAILED_EXIT_CODE = 5;
const EXIT_CODES: Readonly<Record<string, number>> = {
  "bad-options": USAGE_EXIT_CODE,
  "bad-input": 3,
  "cannot-fit": 4,
  "store-failed": STORE_FAILED_EXIT_CODE,
};

/** Prints `error` to stderr, and returns the exit code. */
export function reportFailure(error: unknown): number {
  // Commander has already printed its message or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : USAGE_EXIT_CODE;
  process.stderr.write(
    `${applyStyle("red", "error:", process.stderr)} ${escapeControlCharacters(formatError(error))}\n`,
  );
  return (error instanceof FoldbackError && EXIT_CODES[error.code]) || GENERIC_EXIT_CODE;
}

/** A stack trace is included only for an unexpected error, which indicates a bug in Foldback. */
function formatError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error instanceof FoldbackError || "syscall" in error ? error.message : (error.stack ?? error.message);
}
