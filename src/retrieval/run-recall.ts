import type { RecallContext, RecallQuery } from "./recall-query.ts";
import type { Pagination, Passage, RecallResult } from "./recall-result.ts";
import { resolveRecallQuery } from "./resolve-recall-query.ts";

function formatLabel({ id, role, firstLine, lastLine }: Passage): string {
  return `${id}, ${role}, ${firstLine === lastLine ? `line ${firstLine}` : `lines ${firstLine}-${lastLine}`}`;
}

function formatPagination({ page, pages }: Pagination): string {
  if (pages === 1) return "";
  return `; page ${page} of ${pages}${page < pages ? `; for more, ask for page ${page + 1}` : ""}`;
}

/** `heading` is one line that describes the result, and `body` is the stored text. */
export function renderRecallResult(result: RecallResult): { readonly heading: string; readonly body?: string } {
  switch (result.kind) {
    case "nothing":
      return { heading: result.reason };
    case "message":
      return {
        heading: `[${formatLabel(result)} of ${result.lineCount}${formatPagination(result)}]`,
        body: result.text,
      };
    case "matches":
      return {
        heading: `[Best matches first; read on by id and lines${formatPagination(result)}]`,
        body: result.passages.map((passage) => `[${formatLabel(passage)}]\n${passage.text.trimEnd()}\n`).join("\n"),
      };
    case "contents":
      return {
        heading: `[How each folded message opens; read one by its id${formatPagination(result)}]`,
        body: result.passages.map(({ id, role, text }) => `${id}, ${role}: ${text}\n`).join(""),
      };
  }
}

export function formatRecallText(result: RecallResult): string {
  const { heading, body } = renderRecallResult(result);
  return body === undefined ? heading : `${heading}\n${body}`;
}

/** The recall tool's handler. For invalid arguments it returns a message that says how to fix them. */
export async function runRecall(context: RecallContext, query: RecallQuery): Promise<string> {
  return formatRecallText(await resolveRecallQuery(context, query));
}
