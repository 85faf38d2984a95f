import { isContainer } from "../util/json.ts";
import { isDeeplyFrozen } from "./message-snapshot.ts";

/** Returns a deep copy that, unlike `structuredClone`, preserves prototypes and shares strings. A frozen message needs none. */
export function cloneMessage<Value>(message: Value): Value {
  return isDeeplyFrozen(message) ? message : cloneValue(message);
}

function cloneValue<Value>(value: Value): Value {
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) return value.map(cloneValue) as Value;
  const copy: Record<string, unknown> = { ...value };
  for (const key in copy) if (typeof copy[key] === "object") copy[key] = cloneValue(copy[key]);
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype ? (copy as Value) : Object.setPrototypeOf(copy, prototype);
}
