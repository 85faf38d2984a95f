import { expect, test } from "vitest";
import { createCompactor } from "../../src/compactor/create-compactor.ts";
import { validate } from "../../src/providers/validate.ts";
import { StoreError } from "../../src/util/errors.ts";
import { buildSteps, buildToolOutput, getResultId, INITIAL_MESSAGES } from "../retrieval/history.ts";

/** `createOutage` returns `{ store, startOutage, endOutage? }`. After `startOutage`, writes to `store` fail. */
export function registerOutageTests(outageName, createOutage) {
  async function foldThenStartOutage() {
    const outage = await createOutage();
    const compactor = createCompactor({ budget: 8000, store: outage.store });
    const first = await compactor.prepare([...INITIAL_MESSAGES, ...buildSteps(0, 30)]);
    expect(first.report).toMatchObject({ action: "folded", warnings: [] });
    await outage.startOutage();
    return { ...outage, compactor, first };
  }

  test(`${outageName}: a caller with its full history gets a valid request and a warning`, async () => {
    const { compactor, endOutage } = await foldThenStartOutage();
    const { request, report } = await compactor.prepare([...INITIAL_MESSAGES, ...buildSteps(0, 120)]);
    expect(validate(request)).toEqual([]);
    expect(report.tokensAfter).toBeLessThanOrEqual(8000);
    expect(report.warnings).toContainEqual(expect.objectContaining({ code: "store-failed" }));
    if (!endOutage) return;
    await endOutage();
    const later = await compactor.prepare([...INITIAL_MESSAGES, ...buildSteps(0, 150)]);
    for (const n of [0, 60, 125]) expect(await later.recall({ id: getResultId(n) })).toContain(buildToolOutput(n));
  });

  test(`${outageName}: a caller that would lose its only copy gets a StoreError`, async () => {
    const { compactor, first } = await foldThenStartOutage();
    await expect(compactor.prepare([...first.request, ...buildSteps(30, 120)])).rejects.toThrow(StoreError);
  });
}
