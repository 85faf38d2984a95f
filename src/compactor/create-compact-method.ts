import type { Store } from "../stores/store.ts";
import { OptionsError } from "../util/errors.ts";
import type { CompactOptions, Compactor, Result } from "./compactor.ts";
import type { Pipeline } from "./create-pipeline.ts";
import { validateCompactOptions } from "./validate-options.ts";

function createReadOnlyStore(store: Store): Store {
  return { ...store, put: async () => true, note: async () => true, delete: async () => false };
}

/** Creates `compactor.compact`. A preview runs in a pipeline of its own, so that no cache keeps its fold or summary. */
export function createCompactMethod(
  pipeline: Pipeline,
  store: Store,
  createStorePipeline: (store: Store) => Pipeline,
): Compactor["compact"] {
  return async <Request>(request: Request, callOptions: CompactOptions = {}): Promise<Result<Request>> => {
    validateCompactOptions(callOptions);
    const { through, summary, preview, ...options } = callOptions;
    if (options.max && through !== undefined) throw new OptionsError('Options "max" and "through" exclude each other.');
    const { prepareRequest } = preview ? createStorePipeline(createReadOnlyStore(store)) : pipeline;
    const manual = { max: options.max, through, summary };
    return prepareRequest(request, await pipeline.addImplicitScope(request, options), { manual, isPreview: preview });
  };
}
