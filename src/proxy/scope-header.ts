import { isUtf8 } from "node:buffer";
import { type IncomingMessage, validateHeaderName } from "node:http";
import { CREDENTIAL_HEADERS } from "../model-call/http/credential-scope.ts";
import { OptionsError } from "../util/errors.ts";
import { HttpError } from "./http-error.ts";

/** A scope is logged, so it must not be a credential. */
export function validateScopeHeader(name: string | undefined): void {
  if (name === undefined) return;
  try {
    validateHeaderName(name);
  } catch {
    throw new OptionsError(`scopeHeader must be a header name, such as "x-tenant"; received ${JSON.stringify(name)}.`);
  }
  if (CREDENTIAL_HEADERS.includes(name.toLowerCase()))
    throw new OptionsError(`scopeHeader must not be "${name}". Without scopeHeader, each credential is a scope.`);
}

/**
 * Removes the header from `request`, so that the provider does not receive it, and returns its value. A model request
 * must have exactly one: deleting its tenant would miss another scope, and a second value may be the client's own.
 */
export function takeScopeHeader(request: IncomingMessage, name: string, isModelRequest: boolean): string | undefined {
  const values = request.headersDistinct[name.toLowerCase()] ?? [];
  delete request.headers[name.toLowerCase()];
  if (!isModelRequest) return undefined;
  if (values.length !== 1 || !values[0])
    throw new HttpError(400, "scope_required", `a model request needs exactly one non-empty ${name} header.`);
  // Node decodes headers as Latin-1. Invalid UTF-8 stays so, because replacement characters would merge tenants.
  const bytes = Buffer.from(values[0], "latin1");
  return isUtf8(bytes) ? bytes.toString() : values[0];
}
