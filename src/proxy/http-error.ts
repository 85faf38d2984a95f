import type { ServerResponse } from "node:http";
import type { ErrorDetails } from "../providers/http/protocol.ts";
import { defaultProtocol } from "../providers/http/protocols.ts";

/** An error response from the proxy itself. */
export class HttpError extends Error {
  readonly status: ErrorDetails["status"];
  readonly code: string;

  constructor(status: ErrorDetails["status"], code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** Writes the error in the shape that `protocol` defines, so that the client's SDK shows the message. */
export function writeErrorResponse(
  response: ServerResponse,
  { status, code, message }: HttpError,
  protocol = defaultProtocol,
): void {
  response.statusCode = status;
  response.setHeader("content-type", "application/json").setHeader("x-foldback-error", code);
  response.end(JSON.stringify(protocol.formatErrorResponse({ status, code, message: `Foldback: ${message}` })));
}
