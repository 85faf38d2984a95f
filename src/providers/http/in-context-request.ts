import { MARKER_SEARCH_MESSAGE_COUNT } from "../catalogue/cache-markers.ts";
import type { Format } from "../format.ts";
import type { HttpProtocol } from "./protocol.ts";

interface Conversation {
  readonly format: Format;
  readonly request: object;
  readonly model: string | undefined;
}

/** Claude and some protocols cache only marked requests. Resending an unmarked request would cost the full price. */
export function hasRequiredCacheMarker({ format, request, model = "" }: Conversation, protocol: HttpProtocol): boolean {
  if ((!protocol.requiresCacheMarker && !/claude/i.test(model)) || "cache_control" in request) return true;
  return /"(?:cache_control|cachePoint)":\{/.test(
    JSON.stringify(format.getRequestFields(request).messages.slice(-MARKER_SEARCH_MESSAGE_COUNT)),
  );
}

/** Appends `instruction` as user text. Returns undefined if the provider's constraints do not allow that. */
export function appendInstruction({ format, request, model }: Conversation, instruction: string): object | undefined {
  const { messages } = format.getRequestFields(request);
  const lastMessage = messages.at(-1);
  const instructionMessage = format.buildUserMessage(instruction, lastMessage);
  const merged = format.mergeMessages(lastMessage, instructionMessage);
  const existingProblemCount = format.validateRequest(request, model).length;
  return [[...messages, instructionMessage], ...(merged ? [messages.with(-1, merged)] : [])]
    .map((candidate) => format.withMessages(request, candidate))
    .find((candidate) => format.validateRequest(candidate, model).length <= existingProblemCount);
}
