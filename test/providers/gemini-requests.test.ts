import { expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { generateText } from "../support/chat.ts";

const prepareContents = (contents, options) =>
  createCompactor(options).prepare({ contents }, { model: "gemini-2.5-pro" });

test("a large inline video is not estimated as text, and is sent", async () => {
  const video = { inlineData: { mimeType: "video/webm", data: "AAAA".repeat(7e6) } };
  const contents = [{ role: "user", parts: [video, { text: "Which bird is this?" }] }];
  expect((await prepareContents(contents)).report.action).toBe("none");
});

test("a digest links a result without an id to the call of the same name", async () => {
  const buildStep = (id, name, output) => [
    { role: "model", parts: [{ functionCall: { id, name, args: { bed: id } } }] },
    { role: "user", parts: [{ functionResponse: { name, response: { output } } }] },
  ];
  const contents = [
    { role: "user", parts: [{ text: "Plan the beds." }] },
    ...buildStep("north", "order_seeds", "Order 5521 was placed."),
    ...Array.from({ length: 12 }, (_, index) => buildStep(`${index}`, "get_soil", generateText("loam", 500))).flat(),
  ];
  const { request, report } = await prepareContents(contents, { budget: 4000 });
  expect(report.action).toBe("folded");
  expect(JSON.stringify(request)).toMatch(/order_seeds.{0,80}Order 5521/);
  expect(JSON.stringify(request)).not.toContain("no result");
});
