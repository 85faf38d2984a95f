export const MAX_SCRIPT_LENGTH = 200_000;
const MAX_TOKENS = 10_000;
/** The parser scans a substitution again for each one that encloses it. */
const MAX_PARENTHESIS_DEPTH = 40;
/** The token count for the search of a here-document's delimiter. */
const HERE_DOCUMENT_TOKENS = 50;

function isDeeplyNested(source: string): boolean {
  let depth = 0;
  return source.matchAll(/[()]/g).some(([bracket]) => {
    depth = bracket === "(" ? depth + 1 : Math.max(0, depth - 1);
    return depth > MAX_PARENTHESIS_DEPTH;
  });
}

/** Estimates tokens by their separators. The parser does not tokenize the body of a here-document. */
function hasTooManyTokens(source: string): boolean {
  const separator = /<<-? ?['"]?(\w{1,100})|\s+|[;|&$<>(]/g;
  let tokenCount = 0;
  for (let match = separator.exec(source); match && tokenCount <= MAX_TOKENS; match = separator.exec(source)) {
    const [, delimiter] = match;
    tokenCount += delimiter ? HERE_DOCUMENT_TOKENS : 1;
    if (delimiter) separator.lastIndex = Math.max(separator.lastIndex, source.indexOf(`\n${delimiter}`, match.index));
  }
  return tokenCount > MAX_TOKENS;
}

/** Whether parsing the Bash script `source` could block the event loop. */
export const exceedsParserLimits = (source: string): boolean =>
  source.length > MAX_SCRIPT_LENGTH || hasTooManyTokens(source) || isDeeplyNested(source);
