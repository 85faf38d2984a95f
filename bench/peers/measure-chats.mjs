// Replays chats through one compactor, and then asks each question. It runs in a separate process.
import "../support/block-network.mjs";
import { PLACEHOLDER_SUMMARY } from "../support/conversation.mjs";
import { computeMean, computeSum } from "../support/statistics.mjs";
import { extractText } from "../support/transcripts.mjs";
import { countTokens } from "./count-tokens.mjs";
import { createStopwatch } from "./stopwatch.mjs";

const CACHE_READ_PRICE = 0.1;
const FINAL_RESPONSE = { role: "assistant", content: "I see." };

const listTexts = (messages) => messages.map(({ content }) => extractText(content));
const sumTokens = (texts) => computeSum(texts.map(countTokens));
/** Evidence counts if all of its words are present in order, whatever separates them. */
const normalizeWords = (text) => ` ${text.replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;

/** The messages that a request shares with the start of the previous request are cache reads. */
function computeInputCost(requests) {
  return computeSum(
    requests.map((texts, requestIndex) => {
      const changedIndex = texts.findIndex((text, index) => text !== requests[requestIndex - 1]?.[index]);
      const cachedTokenCount = sumTokens(changedIndex < 0 ? texts : texts.slice(0, changedIndex));
      return sumTokens(texts) - (1 - CACHE_READ_PRICE) * cachedTokenCount;
    }),
  );
}

function computeEvidenceRecall(texts, evidence) {
  const words = normalizeWords(texts.join(" "));
  return computeMean(evidence.map((quote) => Number(words.includes(normalizeWords(quote)))));
}

async function sendRequest(compactor, messages) {
  const { request, recordUsage } = await compactor.prepare({ messages });
  await recordUsage({ inputTokens: sumTokens(listTexts(request.messages)) });
  await compactor.idle?.();
  return request.messages;
}

async function measureChat({ messages, questions }, { createAdapter, adapter, settings, window }) {
  let modelCallCount = 0;
  async function summarize() {
    modelCallCount++;
    return PLACEHOLDER_SUMMARY;
  }
  const createCompactor = () => createAdapter({ settings, window, summarize, stopwatch: createStopwatch() });
  const compactor = createCompactor();
  const [sentRequests, fullRequests] = [[], []];
  let history = [];
  let sentMessages = [];
  for (const [index, message] of messages.entries()) {
    history = [...history, message];
    if (message.role !== "user") continue;
    sentMessages = await sendRequest(compactor, history);
    if (settings?.replacesHistory) history = sentMessages;
    sentRequests.push(listTexts(sentMessages));
    fullRequests.push(listTexts(messages.slice(0, index + 1)));
  }
  const result = {
    cost: computeInputCost(sentRequests),
    uncompactedCost: computeInputCost(fullRequests),
    modelCallCount,
  };

  const lastResponses = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
  const addedResponses = lastResponses.length > 0 ? [] : [FINAL_RESPONSE];
  /** No question may see an earlier one. A peer cannot branch, so a new instance resumes from its last request. */
  async function askQuestion(question) {
    const newMessages = [...addedResponses, { role: "user", content: question }];
    if (adapter === "foldback") return sendRequest(compactor, [...history, ...newMessages]);
    const resumedPeer = createCompactor();
    await sendRequest(resumedPeer, sentMessages);
    return sendRequest(resumedPeer, [...sentMessages, ...lastResponses, ...newMessages]);
  }
  const questionRequests = [];
  for (const { question, evidence } of questions) {
    const texts = listTexts(await askQuestion(question));
    questionRequests.push({ evidenceRecall: computeEvidenceRecall(texts, evidence), tokenCount: sumTokens(texts) });
  }
  return { ...result, questionRequests };
}

export default async function measureChats({ chats, ...options }) {
  const { createAdapter } = await import(`./adapters/${options.adapter}.mjs`);
  const results = [];
  for (const chat of chats) results.push(await measureChat(chat, { ...options, createAdapter }));
  return results;
}
