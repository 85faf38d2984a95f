import { detectFormat } from "./detect-format.ts";
import type { FormatName, Problem } from "./format.ts";

export interface ValidateOptions {
  /** Required only if the format cannot be detected. */
  readonly format?: FormatName;
  /** For requests that have no model field. */
  readonly model?: string;
}

/** Lists the reasons for which the provider would reject `request`. Throws an InputError if it cannot be parsed. */
export function validate(request: unknown, { format, model }: ValidateOptions = {}): Problem[] {
  return detectFormat(request, format).validateRequest(request, model);
}
