import { InputError } from "../util/errors.ts";
import type { Message } from "./message.ts";

interface MessageFormat {
  readonly name: string;
  parseMessage(native: unknown): Message;
}

/** Parses one message of a request, and adds `index` and the format's name to an InputError. */
export function parseIndexedMessage(format: MessageFormat, native: unknown, index: number): Message {
  try {
    return format.parseMessage(native);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`Message ${index} of the ${format.name} request cannot be read. ${error.message}`);
  }
}
