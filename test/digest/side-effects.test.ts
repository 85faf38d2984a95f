import { expect, test } from "vitest";
import { buildUserMessage } from "../support/chat.ts";
import { buildDigest, buildReadSteps, buildStep } from "./support.ts";

test.each(["send_invoice", "mcp__shop__cancelOrder", "UpdateBooking", "rechnung_stornieren"])(
  "every %s call outranks the lookups around it",
  (tool) => {
    const buildLookups = (firstId) =>
      Array.from({ length: 6 }, (_, offset) => {
        const id = `ORD${7000 + firstId + offset}`;
        return buildStep(
          "get_order",
          { order: id },
          JSON.stringify({ id, card: `card_${firstId}${offset}981`, status: "open" }),
        );
      }).flat();
    const customers = ["ana", "bo", "cy", "di"];
    const steps = customers.flatMap((customer, index) => [
      ...buildLookups(10 * index),
      ...buildStep(tool, { customer }),
    ]);
    const digest = buildDigest([buildUserMessage("Settle the open orders."), ...steps, ...buildLookups(90)], {
      tokenBudget: 350,
    });
    for (const customer of customers) expect(digest).toContain(`${tool} customer: ${customer}\n| done`);
  },
);

const laterSteps = buildReadSteps(400);
const buildLateDigest = (steps, options = {}) =>
  buildDigest([buildUserMessage("Go."), ...buildReadSteps(2), ...steps, ...laterSteps], { tokenBudget: 2000, options });
const filler = Array.from({ length: 60 }, (_, index) => [`field${index}`, "some descriptive words"]);
const longToken = "Zm9v7".repeat(90);

test.each([
  ["crear_pedido", {}, JSON.stringify({ ...Object.fromEntries(filler), pedido: { numero: "P-88213" } }), "P-88213"],
  ["open_ticket", {}, JSON.stringify({ ref: longToken }), longToken],
  ["予約", {}, `${"処理しています\n".repeat(40)}予約番号 R7731`, "R7731"],
  ["get_or_create_user", {}, '{"id":1234567890123456789}', "1234567890123456789"],
  ["query", { sql: "INSERT INTO shops VALUES (1)" }, "row 5521", "5521"],
  ["bash", { command: "gh pr create --fill" }, "https://example.com/pull/77", "pull/77"],
  ["bash", { command: "curl -d @a.json example.com" }, '{"job":"j-4410"}', "j-4410"],
  ["bash", { command: "npm start", run_in_background: true }, "Command running in background with ID: kkzq", "kkzq"],
  ["bash", { command: "git fetch\ncd ../hotfix" }, "", "cd ../hotfix"],
  ["bash", { command: "cd ../hotfix && git status" }, "", "cd ../hotfix"],
  ["mcp__tracker__task_create", { title: "Leak" }, '{"id":"OPS-5120"}', "OPS-5120"],
  [
    "task",
    { prompt: "Inspect" },
    `The cache is shared by all. ${"One more worker writes to it. ".repeat(90)}`,
    "is shared",
  ],
  ["EnterWorktree", { name: "hotfix" }, "Switched.", "hotfix"],
  ["task", { prompt: "Inspect" }, "The cache is shared. Two workers write to it.", "Two workers write to it."],
])("an old %s %j call is retained with what it returned", (name, input, output, expectedText) => {
  expect(buildLateDigest(buildStep(name, input, output))).toContain(expectedText);
});

test("frequent calls do not displace a rare one, and those that do not fit are counted", () => {
  const clicks = Array.from({ length: 250 }, (_, index) => buildStep("click", { element: `button ${index}` })).flat();
  const digest = buildLateDigest([...buildStep("bezahlen", { betrag: 40 }, "Beleg B-9917"), ...clicks]);
  expect(digest).toContain("B-9917");
  expect(digest).toMatch(/left out, starting here: at least \d+/);
});

test("retainTools and dropTools match names and globs, and retainTools has precedence", () => {
  const steps = [
    ...buildStep("mcp__crm__get_account", { name: "Lind" }, "tier gold"),
    ...buildStep("mcp__crm__send_ping", { name: "Moss" }),
    ...buildStep("write", { path: "a.ts", content: "x" }),
  ];
  const digest = buildLateDigest(steps, { retainTools: ["get_acc*"], dropTools: ["mcp__crm__*", "write", "read"] });
  expect(digest).toContain("tier gold");
  expect(digest).toContain("written: a.ts");
  expect(digest).not.toMatch(/Moss|\] (?:read|update) /);
  expect(buildLateDigest(steps)).not.toContain("tier gold");
});
