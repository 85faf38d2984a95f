import { expect, test } from "vitest";
import { buildDisplayMessage } from "../../src/ui/build-display-message.ts";
import { buildSearchPattern, findVerdict, listRequestItems } from "../../src/ui/search-request.ts";

const buildMessage = (...texts) =>
  buildDisplayMessage({ role: "user", parts: texts.map((text) => ({ type: "text", text })) }, 1);
const buildRow = (source, indexes, message) => ({ source, indexes, numbers: indexes, message });

function searchRequest(query, history, rows) {
  const detail = { history, rows, numbers: [], tokenScale: 1 };
  return findVerdict(detail, listRequestItems(detail), buildSearchPattern(query));
}

test.each([
  ["use TABS", "kept"],
  ["port 80", "digest"],
  ["on Fridays", "insertion"],
  ["the red (old) one", "recallable"],
  ["port .*", "absent"],
])("the verdict for %j is %s", (query, expected) => {
  const history = [
    buildMessage("Use\ttabs."),
    buildMessage("Deploy to port 80 on Fridays, with the", "red (old) one."),
  ];
  const rows = [
    buildRow("digest", [0], buildMessage("Use\ttabs.", "Deploy to port 80 …")),
    buildRow("insertion", [], buildMessage("… on Fridays …")),
  ];
  expect(searchRequest(query, history, rows)).toBe(expected);
});

test("text that is dropped with no digest and no clip is not reported as recallable", () => {
  expect(searchRequest("orphan", [buildMessage("An orphan result")], [])).toBe("omitted");
});

test("a call's arguments are displayed by path, unescaped and with exact numbers", () => {
  const call = {
    type: "call",
    name: "edit",
    arguments: '{"id":12345678901234567890,"edits":[{"to":"a \\"b\\""}],"tags":[]}',
  };
  expect(buildDisplayMessage({ role: "assistant", parts: [call] }, 1).parts).toEqual([
    { label: "edit", text: 'id: 12345678901234567890\nedits.0.to: a "b"\ntags: []' },
  ]);
});
