// Text that a history lacks must not reach it through the checkpoint of a similar history.
import { expect, test } from "vitest";
import { buildAssistantMessage, buildUserMessage, filterFolds } from "../support/chat.ts";
import {
  createRecordingCompactor,
  generateAgentRun,
  generateTurns,
  generateUniqueText,
  listRequests,
} from "../support/simulate-client.ts";

const chat = generateTurns("bot", 60);

test("a summary does not keep a line that the user removed from the task of a run", async () => {
  const { prepareAll, prepareMessages } = createRecordingCompactor();
  const run = generateAgentRun("ann", 40);
  const results = await prepareAll(listRequests(run.with(0, buildUserMessage(`ann-secret\n${run[0].content}`))));
  expect(results.at(-1).text).toMatch(/Seen:[^"]*ann-secret/);
  expect((await prepareMessages(run)).text).not.toContain("ann-secret");
});

test("a user of a scripted course does not receive the summary of one whose question had another line", async () => {
  const { prepareAll } = createRecordingCompactor();
  const course = chat.map((message, index) => (index % 2 ? message : buildUserMessage("Next")));
  await prepareAll(listRequests(course.with(0, buildUserMessage("I am ann-secret.\nStart the course."))));
  const results = await prepareAll(listRequests(course.with(0, buildUserMessage("Start the course."))));
  expect(results.filter(({ text }) => text.includes("ann-secret")).length).toBe(0);
});

test("a summary does not keep a message that the user deleted after an aborted response", async () => {
  const { prepareAll, summaryPrompts } = createRecordingCompactor();
  const paste = buildUserMessage(generateUniqueText("ann-secret", 600));
  await prepareAll([...listRequests(chat).slice(0, 12), [...chat.slice(0, 24), paste, chat[24]]]);
  expect(summaryPrompts.join()).toContain("ann-secret");
  const results = await prepareAll(listRequests(chat.toSpliced(25, 0, buildUserMessage("And the hotel?"))).slice(12));
  expect(filterFolds(results)).not.toEqual([]);
  expect(results.filter(({ text }) => text.includes("ann-secret")).length).toBe(0);
});

test.each([
  ["other", "<think>The account is unknown.</think>"],
  ["no", ""],
])("a history with %s inline reasoning does not receive the folded reasoning", async (_, reasoning) => {
  const { prepareAll, prepareMessages } = createRecordingCompactor();
  const buildChat = (prefix) => chat.slice(0, 41).with(3, buildAssistantMessage(prefix + chat[3].content));
  await prepareAll(listRequests(buildChat("<think>The account is ann-secret.</think>")));
  const { text, recall } = await prepareMessages(buildChat(reasoning));
  expect(text + (await recall({ id: "m3" }))).not.toContain("ann-secret");
});
