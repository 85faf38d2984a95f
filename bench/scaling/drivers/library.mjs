import { createCompactor, createMemoryStore } from "../../../dist/index.js";
import { createTemporaryDirectory } from "../../support/temporary-directory.mjs";
import { assertCompacted, getMessages, SEARCH_QUERY } from "./body.mjs";

function openLibrarySession({ budget, format, method = "prepare", options }) {
  const compactor = createCompactor({ budget, ...options });
  return {
    async setUpCall(body) {
      await compactor.idle();
      return async () => {
        const result = await compactor[method](body, { format });
        await result.recordUsage({ inputTokens: result.report.tokensAfter });
        if (options?.summarize) await compactor.idle();
        assertCompacted(getMessages(result.request), getMessages(body));
      };
    },
    async closeSession() {
      await options?.store?.close();
    },
  };
}

export const openPrepareSession = openLibrarySession;

export const openCompactSession = (sessionOptions) => ({
  ...openLibrarySession({ ...sessionOptions, method: "compact" }),
  isOneShot: true,
});

/** The timed call awaits the background summary, so that its duration is included. */
export const openSummarizerSession = (sessionOptions) =>
  openLibrarySession({ ...sessionOptions, options: { summarize: async () => "Goal: go on." } });

export async function openDiskStoreSession(sessionOptions) {
  const { createDiskStore } = await import("../../../dist/stores/disk.js");
  const store = createDiskStore({ path: createTemporaryDirectory() });
  return openLibrarySession({ ...sessionOptions, options: { store } });
}

export async function openRedisStoreSession({ redisUrl, ...sessionOptions }) {
  const { createRedisStore } = await import("../../../dist/stores/redis.js");
  const store = createRedisStore({ url: redisUrl, prefix: `${crypto.randomUUID()}:` });
  await store.get(["connected"]);
  return {
    ...openLibrarySession({ ...sessionOptions, options: { store } }),
    async closeSession() {
      for (const { id } of await store.list()) await store.delete(id);
      await store.close();
    },
  };
}

/** The cold search builds the index. */
export function openRecallSession({ budget, format }) {
  const compactor = createCompactor({ budget, store: createMemoryStore({ maxBytes: 2 ** 30 }) });
  // Indexes are cached for the whole process, but not across scopes.
  const scope = crypto.randomUUID();
  return {
    async setUpCall(body) {
      const result = await compactor.prepare(body, { format, scope });
      return () => result.recall({ query: SEARCH_QUERY });
    },
  };
}

/** Times a request that ends in a new question. The cold one builds the index, unless the fold has done so. */
export function openRetrievalSession({ budget, format }) {
  const compactor = createCompactor({ budget, store: createMemoryStore({ maxBytes: 2 ** 30 }) });
  const prepareOptions = { format, scope: crypto.randomUUID() };
  return {
    async setUpCall(body) {
      await compactor.prepare(body, prepareOptions);
      body.messages.push({ role: "assistant", content: "Done." }, { role: "user", content: `${SEARCH_QUERY}?` });
      return () => compactor.prepare(body, prepareOptions);
    },
  };
}
