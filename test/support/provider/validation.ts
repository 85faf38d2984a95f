/** `kind` is `invalid`, `signature`, `tokens`, `bytes`, `quota` or `throttled`. */
export class RejectionError extends Error {
  constructor(message, { kind = "invalid", status = 400, code = undefined } = {}) {
    super(message);
    Object.assign(this, { kind, status, code });
  }
}

export function assertValid(condition, message, details = {}) {
  if (!condition) throw new RejectionError(message, details);
}

export const isBlank = (text) => typeof text !== "string" || text.trim() === "";
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
export const isUnique = (values) => new Set(values).size === values.length;

export function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Lists `value` and all values nested in it. */
export function listDescendants(value, values = []) {
  values.push(value);
  if (typeof value === "object" && value !== null)
    for (const child of Object.values(value)) listDescendants(child, values);
  return values;
}
