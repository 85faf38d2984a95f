import type { Compactor, PrepareOptions } from "./compactor.ts";

export interface ResponseHookOptions extends PrepareOptions {
  /** Receives one line for each compaction. The default is `console.error`. */
  readonly log?: (line: string) => void;
}

/**
 * For event-driven agents: call the hook after appending each model response to the request, and continue with the
 * request that it returns. Tool calls with pending results are not changed.
 */
export function createResponseHook(
  compactor: Compactor,
  { log = console.error, ...prepareOptions }: ResponseHookOptions = {},
): <Request>(request: Request) => Promise<Request> {
  return async (request) => {
    const result = await compactor.prepare(request, prepareOptions);
    const { trigger, range } = result.report;
    if (range) {
      log(`foldback: compacted trigger=${trigger} start=${range.start} end=${range.end} length=${range.length}`);
    }
    return result.request;
  };
}
