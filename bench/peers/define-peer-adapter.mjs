import { fromChatMessage, toChatMessage } from "../support/transcripts.mjs";
import { countTokens } from "./count-tokens.mjs";

/** Scales a default that was chosen for windows of at least 128,000 tokens down to a smaller `window`. */
export const scaleToWindow = (tokenCount, window) => Math.round(tokenCount * Math.min(1, window / 128_000));

export const buildTextParts = (text) => (text ? [{ type: "text", text }] : []);

const renderContent = ({ text, calls = [] }) =>
  [text, ...calls.map(({ name, input }) => `${name}(${JSON.stringify(input)})`)].join("\n");

/** Renders a summarizer's request as one string, for billing. */
export const renderPrompt = (messages) =>
  messages.map((message) => `${message.role}: ${renderContent(message)}`).join("\n");

/**
 * Adapts a peer to `replay`. `startPeer` returns a function that takes the neutral messages added since the previous
 * request, and returns those that the model would receive. As in a real agent, the peer keeps its own messages between
 * requests, stores the system prompt separately, and reads the provider's usage from each response.
 */
export function definePeerAdapter(startPeer) {
  return (options) => {
    const toolNamesByCallId = new Map();
    let systemMessages;
    let prepareMessages;
    let processedCount;
    let inputTokens;

    function annotateMessage(message, index) {
      for (const { id, name } of message.calls) toolNamesByCallId.set(id, name);
      const isResponse = index === 0 && inputTokens !== undefined;
      const usage = isResponse ? { inputTokens, outputTokens: countTokens(renderContent(message)) } : undefined;
      return { ...message, usage, toolName: toolNamesByCallId.get(message.callId) ?? "unknown" };
    }

    return {
      async prepare({ messages }) {
        if (!prepareMessages) {
          const firstNonSystemIndex = messages.findIndex(({ role }) => role !== "system");
          processedCount = firstNonSystemIndex < 0 ? messages.length : firstNonSystemIndex;
          systemMessages = messages.slice(0, processedCount);
          const systemPrompt = systemMessages.map(({ content }) => content).join("\n\n");
          prepareMessages = await startPeer({ ...options, systemPrompt });
        }
        const newMessages = messages.slice(processedCount).map(fromChatMessage).map(annotateMessage);
        processedCount = messages.length;
        return {
          request: { messages: [...systemMessages, ...(await prepareMessages(newMessages)).map(toChatMessage)] },
          recordUsage(usage) {
            inputTokens = usage.inputTokens;
          },
        };
      },
    };
  };
}
