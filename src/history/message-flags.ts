/** The fields that a caller may add to a native message. */
export interface MessageFlags {
  readonly pinned?: unknown;
  readonly droppable?: unknown;
}

const NO_FLAGS: MessageFlags = {};
const FLAGS_KEY = Symbol.for("foldback.flags");

export function hasFlagFields(native: unknown): boolean {
  const { pinned, droppable } = native as MessageFlags;
  return typeof pinned === "boolean" || typeof droppable === "boolean";
}

export function getMessageFlags(native: unknown): MessageFlags {
  return hasFlagFields(native)
    ? (native as MessageFlags)
    : ((native as { [FLAGS_KEY]?: MessageFlags })[FLAGS_KEY] ?? NO_FLAGS);
}

/** A copy of `native` with the fields of `flags`. */
export function addFlagFields(native: unknown, flags: MessageFlags): unknown {
  return Object.setPrototypeOf({ ...(native as object), ...flags }, Object.getPrototypeOf(native));
}

/** Providers reject unknown fields. A symbol key is not serialized, but persists if the caller reuses the result. */
export function hideFlagFields(native: unknown): unknown {
  const { pinned, droppable, ...rest } = native as MessageFlags;
  return Object.setPrototypeOf({ ...rest, [FLAGS_KEY]: { pinned, droppable } }, Object.getPrototypeOf(native));
}

/** A merge copies the second message's flags over those of `first`, which must stay pinned. */
export function inheritPin(merged: unknown, first: unknown): unknown {
  return getMessageFlags(first).pinned === true ? hideFlagFields(addFlagFields(merged, { pinned: true })) : merged;
}
