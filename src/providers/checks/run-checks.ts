import { advancePairingState } from "../../messages/pairing-state.ts";
import { parseIndexedMessage } from "../../messages/parse-indexed-message.ts";
import { asJsonObject } from "../../util/json.ts";
import type { Format, Problem } from "../format.ts";
import { findModelFamily } from "../shared/model-family.ts";
import type { Check, CheckedMessage } from "./check.ts";
import { commonChecks } from "./common.ts";

interface ValidationInput {
  readonly format: Format;
  readonly request: unknown;
  readonly model: string | undefined;
  readonly checks: readonly Check[];
}

/** Runs the common checks and then `checks`. Returns the problems sorted by message index. */
export function runChecks({ format, request, model: modelOverride, checks }: ValidationInput): Problem[] {
  const fields = format.getRequestFields(request);
  const model = modelOverride ?? fields.model;
  const messages: CheckedMessage[] = [];
  for (const [index, native] of fields.messages.entries()) {
    const message = parseIndexedMessage(format, native, index);
    messages.push({
      index,
      native: asJsonObject(native),
      message,
      pairing: advancePairingState(message, messages.at(-1), format.splitsResponses),
    });
  }
  const context = {
    body: asJsonObject(request),
    fields,
    messages,
    model,
    family: findModelFamily(model),
    constraints: format.getConstraints(request, model),
  };
  return [...commonChecks, ...checks]
    .flatMap((check) => [...check(context)])
    .sort((a, b) => (a.index ?? -1) - (b.index ?? -1));
}
