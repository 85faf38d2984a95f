import { expect, test } from "vitest";
import { loadOptions } from "../../src/config/index.ts";
import {
  anthropicSummarizer,
  createCompactor,
  createMemoryStore,
  FoldbackError,
  openAiSummarizer,
  recallTool,
} from "../../src/index.ts";
import { foldbackMiddleware, foldbackPrepareStep } from "../../src/integrations/ai-sdk/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { foldbackMiddleware as langChainMiddleware } from "../../src/integrations/langchain/index.ts";
import { foldbackInputFilter, foldbackModelProvider } from "../../src/integrations/openai-agents/index.ts";
import { startProxy } from "../../src/proxy/index.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { createPostgresStore } from "../../src/stores/postgres.ts";
import { createRedisStore } from "../../src/stores/redis.ts";

const upstream = "http://127.0.0.1:1";

async function expectRejection(create, options, message) {
  const error = await Promise.try(create, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(FoldbackError);
  expect(error.message).toContain(message);
}

test.each([
  [openAiSummarizer, { baseURL: upstream }, 'Unknown option "baseURL". The options are baseUrl, '],
  [anthropicSummarizer, { baseURL: upstream }, 'Unknown option "baseURL"'],
  [openAiSummarizer, upstream, "received a string"],
  [loadOptions, "foldback.toml", "received a string"],
  [loadOptions, { path: "foldback.toml" }, 'Unknown option "path"'],
  [createMemoryStore, { maxbytes: 1 }, 'Unknown option "maxbytes"'],
  [createMemoryStore, { maxAgeMs: "1000" }, 'maxAgeMs must be a positive number; received "1000"'],
  [createDiskStore, { dir: "store" }, 'Unknown option "dir". The options are path, '],
  [createRedisStore, { url: "redis://127.0.0.1:1", keyPrefix: "a" }, 'Unknown option "keyPrefix"'],
  [createPostgresStore, { url: "postgres://127.0.0.1:1", maxAge: 1 }, 'Unknown option "maxAge"'],
  [startProxy, { upstream, dashboard: "false" }, '"dashboard" must be a boolean'],
  [startProxy, { upstream, allowHosts: "foldback" }, '"allowHosts" must be an array'],
  [createCompactor, { scope: "user-42" }, "prepare(request, { scope })"],
  [createFetch, createCompactor(), "as { compactor }"],
  [recallTool, "openai", 'Unknown format "openai"'],
])("%o rejects %j", expectRejection);

test.each([
  createCompactor,
  createFetch,
  foldbackMiddleware,
  foldbackPrepareStep,
  langChainMiddleware,
  foldbackInputFilter,
  foldbackModelProvider,
  startProxy,
])("%o rejects options that were not awaited", (create) =>
  expectRejection(create, loadOptions({ env: {} }), "received a promise"),
);
