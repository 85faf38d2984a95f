import { LRUCache } from "lru-cache";
import type { History } from "../history/history.ts";
import { getPortablePrefix } from "../history/portable-prefix.ts";
import { listRequestPrefixes } from "../repository/portable-fold.ts";
import { OptionsError } from "../util/errors.ts";
import type { PrepareOptions } from "./compactor.ts";

const MAX_REQUEST_COUNT = 50_000;

type ScopeOptions = Pick<PrepareOptions, "scope" | "scopeLabel">;

/** The scopes that this process derived from the credentials of recent requests, for `compact` and `undo` without one. */
export interface ImplicitScopes {
  isEmpty(): boolean;
  recordRequest(history: History, options: ScopeOptions): void;
  /** The scope of the history's newest request. Throws if it was sent with two credentials. */
  findScope(history: History): ScopeOptions | undefined;
}

export function createImplicitScopes(): ImplicitScopes {
  // `max` would allocate every slot in advance.
  const scopes = new LRUCache<string, ScopeOptions | "ambiguous">({
    maxSize: MAX_REQUEST_COUNT,
    sizeCalculation: () => 1,
  });
  return {
    isEmpty: () => scopes.size === 0,
    recordRequest(history, { scope, scopeLabel }): void {
      const { hash } = getPortablePrefix(history);
      const previous = scopes.get(hash);
      const isAmbiguous = previous === "ambiguous" || (previous && previous.scope !== scope);
      scopes.set(hash, isAmbiguous ? "ambiguous" : { scope, scopeLabel });
    },
    findScope(history): ScopeOptions | undefined {
      const found = listRequestPrefixes(history, 1)
        .map(({ hash }) => scopes.get(hash))
        .find(Boolean);
      if (found !== "ambiguous") return found;
      throw new OptionsError('Option "scope" is required, because several credentials have sent these messages.');
    },
  };
}
