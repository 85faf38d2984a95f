import type { Report } from "../compactor/report.ts";

export type HeaderRecord = Readonly<Record<string, string | string[] | undefined>>;

const HOP_BY_HOP_HEADERS = new Set([
  "connection",
  "expect",
  "host",
  "http2-settings",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
]);

/** Returns `headers` without the hop-by-hop headers and `omittedNames`. */
export function filterEndToEndHeaders(headers: HeaderRecord, omittedNames: readonly string[] = []): HeaderRecord {
  const connectionOptions =
    headers.connection
      ?.toString()
      .toLowerCase()
      .split(/\s*,\s*/) ?? [];
  return Object.fromEntries(
    Object.entries(headers).filter(
      ([name]) => !HOP_BY_HOP_HEADERS.has(name) && !connectionOptions.includes(name) && !omittedNames.includes(name),
    ),
  );
}

export function buildReportHeaders({ report, shadow }: { report: Report | undefined; shadow: boolean }): HeaderRecord {
  return {
    "x-foldback-action": !report || report.cannotFit ? "failed" : report.action,
    ...(report && {
      "x-foldback-tokens-before": String(report.tokensBefore),
      "x-foldback-tokens-after": String(report.tokensAfter),
    }),
    ...(report?.conversation && { "x-foldback-conversation": report.conversation }),
    ...(shadow && { "x-foldback-shadow": "true" }),
  };
}
