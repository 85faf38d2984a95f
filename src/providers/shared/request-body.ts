import { createMismatchError, isJsonObject, type JsonObject, requireArray } from "../../util/json.ts";

/** An array of messages is treated as a body with only `field`. */
export function getRequestBody(request: unknown, field: string): JsonObject {
  if (Array.isArray(request)) return { [field]: request };
  if (isJsonObject(request)) return request;
  throw createMismatchError("The request", "an object or an array of messages", request);
}

/** Does not validate the elements, so it takes constant time. `parseMessage` validates each message. */
export function getMessageArray(body: JsonObject, field: string): readonly JsonObject[] {
  return requireArray(field, body[field]) as readonly JsonObject[];
}

export function withMessageArray<Request>(request: Request, field: string, messages: readonly unknown[]): Request {
  return (Array.isArray(request) ? messages : { ...request, [field]: messages }) as Request;
}
