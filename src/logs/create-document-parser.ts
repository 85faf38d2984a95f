import { isUtf8 } from "node:buffer";
import { InputError } from "../util/errors.ts";
import { asJsonObject, isJsonObject, type JsonObject } from "../util/json.ts";
import { type JsonParser, tryParseJson } from "./json-text.ts";

export interface DocumentHandlers {
  readonly parse: JsonParser;
  onValue(value: unknown): void;
  /** Receives each leading element of a top-level array. If it returns true, `onValue` gets the array without it. */
  consumeElement(element: unknown): boolean;
  /** Receives a top-level object up to its first array field, left empty. If true, `consumeElement` gets its elements. */
  consumeHeader(header: JsonObject): boolean;
}

export interface DocumentParser {
  addBytes(bytes: Buffer): void;
  isInsideValue(): boolean;
  end(): void;
}

const [QUOTE, BACKSLASH, OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE] = Buffer.from('"\\[]{}');
const decoder = new TextDecoder();

/**
 * Parses consecutive JSON values without buffering their text. Each object or array in an outermost array is parsed as
 * soon as it ends. In the remaining text, the outline, a placeholder `[index]` replaces it.
 */
export function createDocumentParser({
  parse,
  onValue,
  consumeElement,
  consumeHeader,
}: DocumentHandlers): DocumentParser {
  let outline: Buffer[] = [];
  let elementBytes: Buffer[] = [];
  let elements: unknown[] = [];
  /** Whether `consumeElement` gets the next element. Undefined until the value's first array at depth 1 or 2. */
  let isConsuming: boolean | undefined;
  let byteOffset = 0;
  let depth = 0;
  /** The depth inside the outermost open array. */
  let arrayDepth = Number.POSITIVE_INFINITY;
  let isInString = false;
  let isEscaped = false;

  function parseBytes(buffers: Buffer[], endOffset: number): unknown {
    const bytes = (buffers.length === 1 && buffers[0]) || Buffer.concat(buffers);
    const value = isUtf8(bytes) ? tryParseJson(decoder.decode(bytes), parse) : undefined;
    if (value !== undefined) return value;
    throw new InputError(
      `${isUtf8(bytes) ? "Malformed JSON" : "Invalid UTF-8"} in the value that ends at byte ${endOffset}.`,
    );
  }

  function addElement(element: unknown): void {
    outline.push(Buffer.from(`[${elements.length}]`));
    isConsuming &&= consumeElement(element);
    elements.push(isConsuming ? undefined : element);
    // One buffer for each placeholder would take more memory than small elements do.
    if (elements.length % 1000 === 0) outline.push(Buffer.concat(outline.splice(-2000)));
  }

  function parseHeader(lastBytes: Buffer): JsonObject {
    return asJsonObject(
      restoreElements(tryParseJson(`${decoder.decode(Buffer.concat([...outline, lastBytes]))}[]}`, parse)),
    );
  }

  function restoreElements(value: unknown): unknown {
    if (Array.isArray(value))
      return value.map((item) => (Array.isArray(item) ? elements[item[0]] : item)).filter((item) => item !== undefined);
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, restoreElements(child)]));
  }

  return {
    addBytes(bytes): void {
      let startIndex = 0;
      function takeBytes(endIndex: number): Buffer {
        const taken = bytes.subarray(startIndex, endIndex);
        startIndex = endIndex;
        return taken;
      }
      for (let index = 0; index < bytes.length; index++) {
        const byte = bytes[index];
        if (isInString) {
          isInString = isEscaped || byte !== QUOTE;
          isEscaped = !isEscaped && byte === BACKSLASH;
        } else if (byte === QUOTE) isInString = true;
        else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
          // A copy, because a view would retain the whole chunk.
          if (depth === arrayDepth) outline.push(Buffer.from(takeBytes(index)));
          depth++;
          if (byte !== OPEN_BRACKET || depth > arrayDepth) continue;
          arrayDepth = depth;
          if (isConsuming !== undefined) isConsuming = false;
          else if (depth <= 2)
            isConsuming = depth === 1 || consumeHeader(parseHeader(bytes.subarray(startIndex, index)));
        } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
          depth--;
          if (depth === arrayDepth) {
            addElement(parseBytes([...elementBytes, takeBytes(index + 1)], byteOffset + index + 1));
            elementBytes = [];
          } else if (depth < arrayDepth) arrayDepth = Number.POSITIVE_INFINITY;
          if (depth > 0) continue;
          const value = restoreElements(parseBytes([...outline, takeBytes(index + 1)], byteOffset + index + 1));
          // Before `onValue`, so that it can release the elements.
          [outline, elements, isConsuming] = [[], [], undefined];
          onValue(value);
        }
      }
      (depth > arrayDepth ? elementBytes : outline).push(takeBytes(bytes.length));
      byteOffset += bytes.length;
    },
    isInsideValue: () => depth > 0,
    end(): void {
      if (depth > 0) throw new InputError("Malformed JSON at the end of the file: it is truncated.");
      if (/\S/.test(decoder.decode(Buffer.concat(outline))))
        throw new InputError("Malformed JSON after the last value.");
    },
  };
}
