import { getErrorMessage, StoreError } from "../util/errors.ts";

/** Keeps only the message of a driver's error, whose other fields can contain a password or conversation data. */
export function toStoreError(location: string, error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  return new StoreError(`The store at ${location} failed: ${getErrorMessage(error)}`);
}

/** Replaces the SyntaxError of a stored value, whose message quotes stored text. */
export function throwMalformedValue(location: string): never {
  throw toStoreError(location, "a stored value is malformed.");
}
