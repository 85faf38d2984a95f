import type { Result } from "../../compactor/compactor.ts";
import type { Report } from "../../compactor/report.ts";

/** The `foldback` field of a response's metadata. It omits the digest, because a framework may persist it with the history. */
export type ReportMetadata = Omit<Report, "digest"> & Pick<Result<unknown>, "requestId">;

/** Frameworks validate and persist metadata as JSON, which has no `undefined`. */
export function buildReportMetadata({ report, requestId }: Result<unknown>): ReportMetadata {
  return JSON.parse(JSON.stringify({ ...report, digest: undefined, requestId }));
}
