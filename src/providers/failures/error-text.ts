import { asArray, asJsonObject, asString, isJsonObject, type JsonObject, tryParseJson } from "../../util/json.ts";

/** The fields in which providers, gateways and SDKs put error text. Other fields may echo the request. */
const ERROR_FIELDS = [
  ...["error", "errors", "message", "Message", "code", "error_code", "type", "status", "detail", "details"],
  ...["metadata", "raw", "responseBody", "cause"],
];
const NUMBER_FIELDS = ["n_ctx", "n_prompt_tokens"];
const MAX_DEPTH = 8;
const MAX_VISITED_VALUES = 64;
const MAX_FRAGMENT_LENGTH = 4000;

/** Concatenates the text of `error` and of the errors nested in it. */
export function extractErrorText(error: unknown): string {
  const fragments: string[] = [];
  const queue = [{ value: error, depth: 0 }];
  for (const { value, depth } of queue) {
    const parsed = typeof value === "string" ? (tryParseJson(value) ?? value) : value;
    if (typeof parsed === "string") fragments.push(parsed.slice(0, MAX_FRAGMENT_LENGTH).replaceAll("\\u003e", ">"));
    const object = asJsonObject(parsed);
    for (const field of NUMBER_FIELDS)
      if (typeof object[field] === "number") fragments.push(`${field}: ${object[field]}`);
    if (depth === MAX_DEPTH) continue;
    const children = isJsonObject(parsed) ? ERROR_FIELDS.flatMap((field) => parsed[field] ?? []) : asArray(parsed);
    for (const child of children.slice(0, MAX_VISITED_VALUES - queue.length))
      queue.push({ value: child, depth: depth + 1 });
  }
  return fragments.join("\n");
}

/** The error fields of a successful response or stream event. None of them contains model output. */
export function getEmbeddedErrors(payload: JsonObject): unknown[] {
  return [
    payload.type === "error" ? payload : (payload.error ?? asString(payload.message)),
    asJsonObject(payload.response).error,
    asJsonObject(asArray(payload.choices)[0]).error,
    payload.validationException,
  ];
}
