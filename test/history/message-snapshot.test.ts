import { expect, test } from "vitest";
import { cloneMessage } from "../../src/history/clone-message.ts";
import {
  appendToSnapshot,
  appendToSnapshotInSlices,
  createSnapshot,
  matchesSnapshot,
} from "../../src/history/message-snapshot.ts";
import { freezeDeeply } from "../../src/util/freeze-deeply.ts";

const buildMessage = (text) => ({ role: "user", content: [{ type: "text", text }] });

function buildFrozenMessage(text) {
  const message = buildMessage(text);
  freezeDeeply(message);
  return message;
}

function buildSnapshot(...values) {
  const snapshot = createSnapshot();
  for (const value of values) appendToSnapshot(snapshot, value, "The message");
  return snapshot;
}

test("a deeply frozen message is kept by reference, and matches only an equal message", () => {
  const message = buildFrozenMessage("a");
  const snapshot = buildSnapshot(message, buildMessage("b"));
  expect(buildSnapshot(message).cells).toEqual([message]);
  expect(cloneMessage(message)).toBe(message);
  const candidates = [message, buildMessage("a"), buildMessage("b"), buildFrozenMessage("b"), undefined];
  expect(candidates.map((value) => matchesSnapshot(snapshot, 0, value))).toEqual([true, true, false, false, false]);
  expect(candidates.map((value) => matchesSnapshot(snapshot, 1, value))).toEqual([false, false, true, true, false]);
});

test("a mutation inside a shallowly frozen message is detected, and does not reach its copy", () => {
  const message = Object.freeze(buildMessage("a"));
  const snapshot = buildSnapshot(message);
  const copy = cloneMessage(message);
  message.content[0].text = "b";
  expect(matchesSnapshot(snapshot, 0, message)).toBe(false);
  expect(copy).toEqual(buildMessage("a"));
});

test("a frozen message that is circular is rejected", () => {
  const message = { role: "user" };
  message.content = Object.freeze([message, message]);
  expect(() => buildSnapshot(Object.freeze(message))).toThrow(/The message is nested .* or is circular/);
});

test("an ignored field is ignored at the top level only", () => {
  const snapshot = createSnapshot(["internal"]);
  appendToSnapshot(snapshot, { internal: { id: 1 }, args: { internal: 1 } }, "The message");
  expect(matchesSnapshot(snapshot, 0, { internal: { id: 2 }, args: { internal: 1 } })).toBe(true);
  expect(matchesSnapshot(snapshot, 0, { internal: { id: 1 }, args: { internal: 2 } })).toBe(false);
});

test("the snapshot of a large message includes a mutation during its pause", () => {
  const message = { role: "user", content: Array.from({ length: 100_000 }, () => ({ type: "text", text: "a" })) };
  const snapshot = createSnapshot();
  const work = appendToSnapshotInSlices(snapshot, message, "The message");
  expect(work.next().done).toBe(false);
  message.content[0].text = "b";
  expect(work.next().done).toBe(true);
  expect(snapshot.startOffsets).toEqual([0]);
  expect(matchesSnapshot(snapshot, 0, message)).toBe(true);
});
