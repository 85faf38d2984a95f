import { describeValue } from "../compactor/validate-options.ts";
import { OptionsError } from "../util/errors.ts";

/** A missing tenant id must not become the scope that all calls without one share. */
export function requireScope(scope: unknown): string {
  if (typeof scope === "string" && scope !== "") return scope;
  // A rejection of the unused promise would otherwise terminate the process.
  if (scope instanceof Promise) scope.catch(() => {});
  throw new OptionsError(`Option "scope" must return a non-empty string; received ${describeValue(scope)}.`);
}
