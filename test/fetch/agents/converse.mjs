import { ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { recallTool } from "foldback/fetch";
import { model, READ, SYSTEM, stream, TASK } from "./task.mjs";

export async function sendConverseRequest(client, input) {
  if (!stream) {
    const { output, usage } = await client.send(new ConverseCommand(input));
    return { content: output.message.content, usage };
  }
  const blocks = [];
  let usage;
  for await (const event of (await client.send(new ConverseStreamCommand(input))).stream) {
    usage ??= event.metadata?.usage;
    const { contentBlockIndex: index, start, delta } = event.contentBlockStart ?? event.contentBlockDelta ?? {};
    if (index === undefined) continue;
    blocks[index] ??= { ...start, text: "" };
    blocks[index].text += delta?.text ?? delta?.toolUse?.input ?? delta?.reasoningContent?.text ?? "";
    blocks[index].signature ??= delta?.reasoningContent?.signature;
  }
  const content = blocks.map(({ text, toolUse, signature }) => {
    if (toolUse) return { toolUse: { ...toolUse, input: JSON.parse(text) } };
    return signature ? { reasoningContent: { reasoningText: { text, signature } } } : { text };
  });
  return { content, usage };
}

export async function runLoop({ send, runTool }) {
  const { parameters: json, ...read } = READ;
  const messages = [{ role: "user", content: [{ text: TASK }] }];
  for (;;) {
    const { role, content: last } = messages.at(-1);
    const content = await send({
      modelId: model,
      system: [{ text: SYSTEM }],
      toolConfig: { tools: [{ toolSpec: { ...read, inputSchema: { json } } }, recallTool("bedrock")] },
      additionalModelRequestFields: { thinking: { type: "adaptive" } },
      messages: messages.with(-1, { role, content: [...last, { cachePoint: { type: "default" } }] }),
    });
    messages.push({ role: "assistant", content });
    const results = [];
    for (const { toolUseId, name, input } of content.flatMap(({ toolUse }) => toolUse ?? [])) {
      results.push({ toolResult: { toolUseId, content: [{ text: await runTool(name, input, messages) }] } });
    }
    if (results.length === 0) return;
    messages.push({ role: "user", content: results });
  }
}
