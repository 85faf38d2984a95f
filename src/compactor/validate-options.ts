import { optionsSchema, type PolicyOptions } from "../policy/options-schema.ts";
import { parseOptions } from "../policy/parse-options.ts";
import { OptionsError } from "../util/errors.ts";
import { requireOptionsObject } from "../util/validate-option-names.ts";
import type { CompactOptions, CompactorOptions } from "./compactor.ts";

/** A description of an option's valid values, and their test. */
type OptionType = readonly [expected: string, isValid: (value: unknown) => boolean];

export const FUNCTION_TYPE: OptionType = ["a function", (value) => typeof value === "function"];
export const BOOLEAN_TYPE: OptionType = ["a boolean", (value) => typeof value === "boolean"];
/** An empty scope would be shared with every call that has none. */
export const SCOPE_TYPE: OptionType = ["a non-empty string", (value) => typeof value === "string" && value !== ""];
const STRING_TYPE: OptionType = ["a string", (value) => typeof value === "string"];

const MANUAL_OPTIONS = {
  through: ["a message index", (value) => Number.isSafeInteger(value) && Number(value) >= 0],
  summary: ["a string that is not blank", (value) => typeof value === "string" && value.trim() !== ""],
  preview: BOOLEAN_TYPE,
} satisfies Record<string, OptionType>;

const CALL_OPTIONS: Readonly<Record<Exclude<keyof CompactOptions, keyof typeof MANUAL_OPTIONS>, OptionType>> = {
  format: STRING_TYPE,
  model: STRING_TYPE,
  baseUrl: STRING_TYPE,
  window: ["a positive integer", (value) => Number.isSafeInteger(value) && Number(value) > 0],
  scope: SCOPE_TYPE,
  scopeLabel: SCOPE_TYPE,
  isScopeImplicit: BOOLEAN_TYPE,
  isResultHidden: BOOLEAN_TYPE,
  requestId: STRING_TYPE,
  defaultSummarizer: [
    'an object with a "summarize" function',
    (value) => typeof Object(value).summarize === "function",
  ],
  waitUntil: FUNCTION_TYPE,
  signal: ["an AbortSignal", (value) => value === null || typeof Object(value).throwIfAborted === "function"],
  timeMs: ["a finite number", Number.isFinite],
  isCached: BOOLEAN_TYPE,
  fresh: BOOLEAN_TYPE,
  bestEffort: BOOLEAN_TYPE,
  max: BOOLEAN_TYPE,
  focus: STRING_TYPE,
};

/** An object is described by its class only, because it may contain credentials. */
export function describeValue(value: unknown): string {
  if (typeof value === "function") return "a function";
  if (typeof value === "object" && value) return `an instance of ${value.constructor?.name ?? "Object"}`;
  return typeof value === "string" ? JSON.stringify(value.slice(0, 80)) : String(value);
}

/** Accepts undefined. */
export function validateOption(name: string, value: unknown, [expected, isValid]: OptionType): void {
  if (value === undefined || isValid(value)) return;
  throw new OptionsError(`Option "${name}" must be ${expected}. Received ${describeValue(value)}.`);
}

/** Validates all of `options`, and returns those that are plain data. */
export function validateCompactorOptions(options: CompactorOptions): PolicyOptions {
  requireOptionsObject(options);
  const {
    store,
    summarize,
    embedTexts,
    countTokens,
    strategy,
    isPinned,
    isDroppable,
    onEvent,
    waitUntil,
    ...dataOptions
  } = options;
  const functionOptions = {
    summarize: summarize === false ? undefined : summarize,
    embedTexts,
    countTokens,
    strategy,
    isPinned,
    isDroppable,
    onEvent,
    waitUntil,
  };
  for (const [name, value] of Object.entries(functionOptions)) validateOption(name, value, FUNCTION_TYPE);
  if (store !== undefined && typeof store?.get !== "function") {
    throw new OptionsError('Option "store" must be a Store, such as the result of createMemoryStore().');
  }
  if ("scope" in options) {
    throw new OptionsError(
      'Unknown option "scope". Pass it to an integration, or to each call: prepare(request, { scope }).',
    );
  }
  if ("prepare" in options)
    throw new OptionsError("The options are a compactor. Pass it to an integration as { compactor }.");
  return parseOptions(dataOptions);
}

export function validateCompactOptions(options: CompactOptions): void {
  validateCallOptions(options, { ...CALL_OPTIONS, ...MANUAL_OPTIONS });
}

export function validateCallOptions(
  options: CompactOptions,
  types: Readonly<Record<string, OptionType>> = CALL_OPTIONS,
): void {
  if (typeof options !== "object" || options === null) {
    throw new OptionsError(`Per-call options must be an object; received ${describeValue(options)}.`);
  }
  if ("then" in options) throw new OptionsError("Per-call options must be an object; received a promise.");
  for (const name in options) {
    if (!Object.hasOwn(types, name)) {
      const hint =
        name in optionsSchema.shape
          ? " Pass it to createCompactor."
          : name in MANUAL_OPTIONS
            ? " Pass it to compact."
            : "";
      throw new OptionsError(`Unknown per-call option "${name}".${hint}`);
    }
    validateOption(name, options[name as keyof CompactOptions], types[name] as OptionType);
  }
}

/** For an integration, which takes either an existing `compactor` or the `options` that would create one. */
export function validateSharedCompactor(compactor: unknown, options: object): void {
  if (compactor === undefined) return;
  validateOption("compactor", compactor, ["a compactor", (value) => typeof Object(value).prepare === "function"]);
  const [ignoredName] = Object.entries(options).find(([, value]) => value !== undefined) ?? [];
  if (ignoredName) {
    throw new OptionsError(`Option "${ignoredName}" has no effect with "compactor": pass it to createCompactor.`);
  }
}
