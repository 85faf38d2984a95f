import type { Problem } from "../format.ts";

export function buildError(code: string, message: string, index?: number): Problem {
  return { code, severity: "error", message, ...(index !== undefined && { index }) };
}

/** For a requirement that only some models enforce, or that no provider documents. */
export function buildWarning(code: string, message: string, index?: number): Problem {
  return { ...buildError(code, message, index), severity: "warning" };
}
