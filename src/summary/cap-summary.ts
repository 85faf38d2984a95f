/**
 * Truncates `text` to `maxChars` code points: 80% from its start and 20% from its end, joined by one `…`.
 * The result is always well-formed Unicode.
 */
export function capSummary(text: string, maxChars: number): string {
  if (maxChars < 1) return "";
  if (text.length <= maxChars) return text.toWellFormed();
  // A code point is at most two code units, so the middle of a long text need not be decoded.
  const head = Array.from(text.slice(0, 2 * (maxChars + 1)));
  if (head.length <= maxChars) return text.toWellFormed();
  const headLength = Math.floor(((maxChars - 1) * 4) / 5);
  const tailLength = Math.floor(maxChars) - 1 - headLength;
  const tail = tailLength > 0 ? Array.from(text.slice(-2 * tailLength - 2)).slice(-tailLength) : [];
  return `${head.slice(0, headLength).join("")}…${tail.join("")}`.toWellFormed();
}

export function capTokens(text: string, maxTokens: number, countTokens: (text: string) => number): string {
  let capped = text;
  let maxChars = text.length;
  for (let tokenCount = countTokens(text); tokenCount > maxTokens && capped; tokenCount = countTokens(capped)) {
    maxChars = Math.floor(maxChars * Math.min(0.97, maxTokens / tokenCount));
    capped = capSummary(text, maxChars);
  }
  return capped;
}
