import { generateConversation } from "../support/conversation.mjs";

let seed = process.pid * 1e5;

/** Creates a unique conversation of at least `minBytes`. Each `buildNextBody()` call appends one step. */
export function createGrowingHistory(minBytes) {
  const { messages: initialMessages, generateStep } = generateConversation({ messageCount: 2, seed: ++seed });
  const serializeElements = (messages) => JSON.stringify(messages).slice(1, -1);
  let messagesJson = serializeElements(initialMessages);
  const appendStep = () => {
    messagesJson += `,${serializeElements(generateStep())}`;
  };
  while (messagesJson.length < minBytes) appendStep();
  return {
    buildNextBody() {
      appendStep();
      return Buffer.from(`{"model":"bench","messages":[${messagesJson}]}`);
    },
  };
}
