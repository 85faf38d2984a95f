import { attributeText } from "../history/attribute-text.ts";
import type { AttributionOptions } from "../history/text-rules.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { isExcluded } from "../messages/numbered-message.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { buildDigest } from "./build-digest.ts";
import type { CountTokens, DigestInput } from "./digest-input.ts";
import { collectCandidates } from "./extract/collect-candidates.ts";
import { createBlockScanner } from "./extract/create-block-scanner.ts";
import { createPartParser } from "./extract/create-part-parser.ts";
import type { ToolOptions } from "./extract/create-tool-parser.ts";
import { parsePreviousDigest } from "./extract/parse-previous-digest.ts";
import { compileTemplate, EMPTY_VIEW } from "./render/compile-template.ts";
import { LONG_MESSAGE_TOKENS } from "./select/select-human-messages.ts";

interface DigestBuilderOptions extends ToolOptions, AttributionOptions {
  readonly template?: string | undefined;
  readonly workingDirectory?: string | undefined;
  readonly countTokens: CountTokens;
}

export interface DigestBuilder {
  /** Returns the digest's body, which depends only on `input`. */
  buildDigest(input: DigestInput): Interruptible<string>;
  /** Parses `source` in advance, to shorten the fold that removes it. */
  prewarmCache(source: NumberedMessage): void;
}

export function createDigestBuilder(options: DigestBuilderOptions): DigestBuilder {
  const { template, workingDirectory, countTokens } = options;
  const parser = createPartParser(countTokens, options);
  const scanBlocks = createBlockScanner(parser);
  const renderView = compileTemplate(template);

  return {
    *buildDigest(input): Interruptible<string> {
      const previousDigest = parsePreviousDigest(input.previousDigestText ?? "", renderView(EMPTY_VIEW), countTokens);
      const blocks = yield* scanBlocks(input.foldedMessages);
      const candidates = yield* collectCandidates(input, { parser, blocks, previousDigest, workingDirectory });
      yield;
      return yield* buildDigest({ input, candidates, previousDigest, renderView, countTokens });
    },
    prewarmCache(source): void {
      if (isExcluded(source)) return;
      const { message } = source;
      parser.prewarmToolParts(source);
      if (message.role !== "assistant") attributeText(message, options);
      for (const part of message.parts) {
        if (part.type === "text" && message.role === "assistant") parser.parseProse(message);
        else if (part.type === "text") {
          if (parser.measureHumanText(message).tokenCount > LONG_MESSAGE_TOKENS) parser.parseProse(message);
          if (parser.splitUserText(message).injectedText) parser.parseInjectedText(message);
        }
      }
    },
  };
}
