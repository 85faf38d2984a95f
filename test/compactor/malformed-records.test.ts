import { describe, expect, test } from "vitest";
import { createCompactor, createMemoryStore } from "../../src/index.ts";
import { buildChatRequest, buildHistory, repeatSteps } from "../support/chat.ts";

const request = buildChatRequest(buildHistory(`su${repeatSteps(14)}`, { r: 250 }));
const NON_RECORDS = [null, 7, "text", []].map((value) => [JSON.stringify(value), () => value]);

/**
 * Runs `writeRecord`, then prepares `request` in a new compactor that reads each stored value whose key starts with
 * `keyPrefix` as intact, as absent, and as the result of `corruptRecord`.
 */
async function expectCacheMiss({ options, keyPrefix, writeRecord }, corruptRecord) {
  async function prepareWithRecord(mapRecord) {
    const memoryStore = createMemoryStore();
    await writeRecord(await createCompactor({ ...options, store: memoryStore }).prepare(request));
    const readRecords = async (keys) =>
      (await memoryStore.get(keys)).map((record, index) =>
        record !== undefined && keys[index].startsWith(keyPrefix) ? mapRecord(record) : record,
      );
    const prepared = await createCompactor({ ...options, store: { ...memoryStore, get: readRecords } }).prepare(
      request,
    );
    return { request: prepared.request, report: prepared.report };
  }
  const expected = await prepareWithRecord(() => undefined);
  expect(await prepareWithRecord((record) => record)).not.toEqual(expected);
  expect(await prepareWithRecord(corruptRecord)).toEqual(expected);
}

describe.each([
  {
    name: "checkpoint",
    keyPrefix: "c2",
    options: { budget: 3000 },
    writeRecord() {},
    corruptions: [
      ["no source prefix", (record) => ({ ...record, sourcePrefix: undefined })],
      ["a numeric digest", (record) => ({ ...record, fold: { ...record.fold, digest: 7 } })],
      ["a null message", (record) => ({ ...record, coveredMessages: [null] })],
    ],
  },
  {
    name: "usage",
    keyPrefix: "u",
    writeRecord: (prepared) => prepared.recordUsage({ inputTokens: 5000 }),
    corruptions: [
      ["no calibration", (record) => ({ ...record, calibration: undefined })],
      ["a string scale", (record) => ({ ...record, calibration: { ...record.calibration, scale: "2" } })],
      ["an empty anchor", (record) => ({ ...record, calibration: { scale: 1, anchor: {} } })],
    ],
  },
  {
    name: "limits",
    keyPrefix: "l",
    writeRecord: (prepared) => prepared.recover({ kind: "tokens", limit: 3000, sent: 3800 }),
    corruptions: [
      ["a string token limit", () => ({ tokens: "3000" })],
      ["a null byte limit", (record) => ({ ...record, bytes: null })],
    ],
  },
])("a malformed $name record is a cache miss", (scenario) => {
  test.each([...NON_RECORDS, ...scenario.corruptions])("%s", (_, corruptRecord) =>
    expectCacheMiss(scenario, corruptRecord),
  );
});
