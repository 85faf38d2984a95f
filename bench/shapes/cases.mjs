// Requests of unusual shapes. `count` is the larger size, and `buildRequest` also receives a tenth of it.
const buildList = (count, buildItem) => Array.from({ length: count }, (_, index) => buildItem(index));
const buildUserMessage = (content) => ({ role: "user", content });
const buildCall = (index, input = { path: `src/file-${index}.ts` }) => ({
  id: `call_${index}`,
  type: "function",
  function: { name: "read", arguments: JSON.stringify(input) },
});
const buildStep = (calls, getOutput) => [
  { role: "assistant", content: null, tool_calls: calls },
  ...calls.map(({ id }, index) => ({ role: "tool", tool_call_id: id, content: getOutput(index) })),
];
const TASK = buildUserMessage("Find the cause of the failure.");
const FOLLOW_UP = [
  { role: "assistant", content: "I have read it." },
  buildUserMessage("Then fix it."),
  ...buildStep([buildCall(-1)], () => "export {};"),
];
const buildFile = (index) => `export const limit${index} = 1;\n`.repeat(20);
const buildObject = (keyCount) => Object.fromEntries(buildList(keyCount, (index) => [`key_${index}`, index]));
const buildResultRequest = (output) => ({ messages: [TASK, ...buildStep([buildCall(0)], () => output)] });
const buildFoldedRequest = (messages) => ({ messages: [TASK, ...messages, ...FOLLOW_UP] });

/** A PNG header for 1,024 × 768 pixels, followed by 3 KB that differ for each `index`. */
function buildImagePart(index) {
  const header = Buffer.from("89504e470d0a1a0a0000000d494844520000040000000300", "hex");
  const url = `data:image/png;base64,${Buffer.concat([header, Buffer.alloc(3000, `${index} `)]).toBase64()}`;
  return { type: "image_url", image_url: { url } };
}

function buildPdfPart(byteCount) {
  const bytes = Buffer.concat([Buffer.from("%PDF-1.7\n/Type /Page\n"), Buffer.alloc(byteCount, "789cf3e0", "hex")]);
  return {
    type: "file",
    file: { filename: "report.pdf", file_data: `data:application/pdf;base64,${bytes.toBase64()}` },
  };
}

export const CASES = {
  "Newlines in a result": { count: 30e6, buildRequest: (count) => buildResultRequest(`a${"\n".repeat(count)}z`) },
  "Newlines in a user message": {
    count: 30e6,
    buildRequest: (count) => ({ messages: [buildUserMessage(`a${"\n".repeat(count)}z`), ...FOLLOW_UP] }),
  },
  "Words on one line": {
    count: 2e6,
    buildRequest: (count) => buildResultRequest(buildList(count, (index) => `item${index}`).join(" ")),
  },
  "Letters in one word": { count: 30e6, buildRequest: (count) => buildResultRequest("abc".repeat(count / 3)) },
  "Keys in a result": {
    count: 600_000,
    buildRequest: (count) => buildResultRequest(JSON.stringify(buildObject(count))),
  },
  "Records in a result": {
    count: 200_000,
    buildRequest: (count) =>
      buildResultRequest(JSON.stringify(buildList(count, (id) => ({ id, name: `user ${id}`, state: "active" })))),
  },
  "Lines in a log": {
    count: 200_000,
    buildRequest: (count) =>
      buildResultRequest(
        buildList(count, (index) => `${index % 100 ? "ok" : "not ok"} ${index} - the total is rounded`).join("\n"),
      ),
  },
  "Bytes in a PDF": {
    count: 20e6,
    buildRequest: (count) =>
      buildFoldedRequest([{ role: "assistant", content: "Send it." }, buildUserMessage([buildPdfPart(count)])]),
  },
  "Keys in a call": {
    count: 600_000,
    buildRequest: (count) => buildFoldedRequest(buildStep([buildCall(0, buildObject(count))], () => "Saved.")),
  },
  "Tool definitions": {
    count: 20_000,
    budget: 2e6,
    buildRequest: (count) => ({
      ...buildFoldedRequest([]),
      tools: buildList(count, (index) => ({
        type: "function",
        function: { name: `tool_${index}`, description: `Reads table ${index}.`, parameters: { type: "object" } },
      })),
    }),
  },
  Images: {
    count: 5_000,
    buildRequest: (count) =>
      buildFoldedRequest(
        buildList(count, (index) => [
          { role: "assistant", content: "Send the next screenshot." },
          buildUserMessage([buildImagePart(index)]),
        ]).flat(),
      ),
  },
  // A step may have 2,048 calls.
  "Parallel calls": {
    count: 2_000,
    buildRequest: (count) => buildFoldedRequest(buildStep(buildList(count, buildCall), buildFile)),
  },
  "Parallel results in one message": {
    count: 2_000,
    budget: 200_000,
    buildRequest(count) {
      const calls = buildList(count, (index) => ({
        type: "tool_use",
        id: `call_${index}`,
        name: "read",
        input: { path: `${index}.ts` },
      }));
      const results = calls.map(({ id }, index) => ({
        type: "tool_result",
        tool_use_id: id,
        content: buildFile(index),
      }));
      return { max_tokens: 100, messages: [TASK, { role: "assistant", content: calls }, buildUserMessage(results)] };
    },
  },
};
