import { asString, isJsonObject, type JsonObject, tryParseJson } from "../../util/json.ts";

const MAX_ARGUMENTS_LENGTH = 20_000;
const MAX_DEPTH = 10;

/**
 * Creates a function that takes each payload of one response, in any protocol, and returns the arguments of the calls
 * that the payload completes, for tools whose name ends with `nameSuffix`. A protocol may repeat a call.
 */
export function createToolCallParser(nameSuffix: string): (payloadText: string) => JsonObject[] {
  /** The fragments so far of a matching call whose arguments are streamed. */
  let argumentsText: string | undefined;

  function findCalls(value: unknown, depth: number): JsonObject[] {
    if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return [];
    const { name, input, args, arguments: serializedArguments, partial_json } = value as JsonObject;
    if (asString(name)) argumentsText = String(name).endsWith(nameSuffix) ? "" : undefined;
    const fragment = input ?? args ?? serializedArguments ?? partial_json;
    if (fragment === undefined) return Object.values(value).flatMap((child) => findCalls(child, depth + 1));
    if (argumentsText === undefined || argumentsText.length > MAX_ARGUMENTS_LENGTH) return [];
    argumentsText += asString(fragment) ?? "";
    const call = isJsonObject(fragment) ? fragment : /\}\s*$/.test(String(fragment)) && tryParseJson(argumentsText);
    // A streamed call starts with an empty object.
    if (!isJsonObject(call) || Object.keys(call).length === 0) return [];
    argumentsText = undefined;
    return [call];
  }

  return (payloadText) =>
    argumentsText !== undefined || payloadText.includes(nameSuffix) ? findCalls(tryParseJson(payloadText), 0) : [];
}
