export const SEARCH_QUERY = "where is roundOrderOrder given the tax in src/line/order-order.ts";

export const getMessages = (body) => body.messages ?? body.input ?? body.contents;

/** Fails a measurement in which the interface forwarded the conversation unchanged, and so did no compaction. */
export function assertCompacted(output, input) {
  if (!(output.length < input.length)) throw new Error("The conversation was not folded. Pass larger --sizes.");
}
