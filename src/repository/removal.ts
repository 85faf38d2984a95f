// A client may replace its history with any result that lacks something, whatever it did before. Each such result is a
// removal, until a later request of the same branch has the full history. Users' data contains these field names.
import * as z from "zod/mini";
import type { History } from "../history/history.ts";
import { getPortablePrefix } from "../history/portable-prefix.ts";

const MAX_REMOVAL_COUNT = 16;

export const removalSchema = z.object({
  /** That of the request's last message. */
  prefixHash: z.string(),
  /** The request's portable prefix, because `compact` may receive the messages in another form. */
  partCount: z.int(),
  hash: z.string(),
  /** The client did not receive the result, and can only drop messages by a rule of its own. */
  isResultHidden: z.optional(z.boolean()),
});

export type Removal = z.infer<typeof removalSchema>;

/** No request confirms it. */
export const PERMANENT_REMOVAL: Removal = { prefixHash: "", partCount: -1, hash: "" };

export function buildRemoval(history: History, { isResultHidden }: Pick<Removal, "isResultHidden">): Removal {
  const { partCount, hash } = getPortablePrefix(history);
  return { prefixHash: history.messages.at(-1)?.prefixHash ?? "", partCount, hash, isResultHidden };
}

/** Too many removals are replaced by a permanent one, so that the record has a bounded size. */
export function addRemoval(removals: readonly Removal[], removal: Removal): Removal[] {
  const isHidden = ({ isResultHidden }: Removal): boolean => Boolean(isResultHidden);
  const isEqual = (other: Removal): boolean =>
    other.prefixHash === removal.prefixHash && isHidden(other) === isHidden(removal);
  const extended = removals.some(isEqual) ? [...removals] : [...removals, removal];
  return extended.length > MAX_REMOVAL_COUNT
    ? [{ ...PERMANENT_REMOVAL, isResultHidden: extended.every(isHidden) }]
    : extended;
}

/** Whether `history` contains the whole request of `removal`, and a later response. */
export function continuesRequest(history: History, { partCount, hash }: Removal): boolean {
  let minLength = 0;
  let maxLength = history.messages.findLastIndex(({ message }) => message.role === "assistant");
  while (minLength < maxLength) {
    const length = (minLength + maxLength) >> 1;
    if (getPortablePrefix(history, length).partCount < partCount) minLength = length + 1;
    else maxLength = length;
  }
  const prefix = getPortablePrefix(history, minLength);
  return prefix.partCount === partCount && prefix.hash === hash;
}
