import type { PolicyOptions } from "./options-schema.ts";
import { presets } from "./presets.ts";
import type { Strategy } from "./strategies.ts";

/** The options merged over their preset, with aliases resolved. */
export type Policy = Omit<PolicyOptions, "keepRecentMessages"> & { readonly strategy?: Strategy };

export function resolvePolicy({ keepRecentMessages, ...options }: PolicyOptions): Policy {
  const entries = Object.entries({ ...options, retentionWindow: options.retentionWindow ?? keepRecentMessages });
  return {
    ...(options.preset && presets[options.preset]),
    ...Object.fromEntries(entries.filter(([, value]) => value !== undefined)),
  };
}
