import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatCompact } from "../format-number.ts";
import type { ListItem } from "../search-request.ts";
import type { DisplayMessage } from "../view-data.ts";

const PREVIEW_LENGTH = 200;
const PREVIEW_CONTEXT_LENGTH = 16;
const MAX_HIGHLIGHT_COUNT = 500;

interface SearchProps {
  readonly pattern: RegExp | undefined;
}

function HighlightedText({ text, pattern }: SearchProps & { readonly text: string }): VNode {
  const pieces = pattern ? text.split(pattern) : [text];
  const remainder = pieces.splice(2 * MAX_HIGHLIGHT_COUNT).join("");
  return (
    <>
      {pieces.map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece))}
      {remainder}
    </>
  );
}

function NativeJson({ json }: { readonly json: string }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="json" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>JSON</summary>
      {isOpen && <pre>{json}</pre>}
    </details>
  );
}

function MessageContent({ message, pattern }: SearchProps & { readonly message: DisplayMessage }): VNode {
  return (
    <div class="content">
      {message.parts.map(({ label, text }, index) => (
        <div key={index}>
          {label && <small>{label}</small>}
          <pre>
            <HighlightedText text={text} pattern={pattern} />
          </pre>
        </div>
      ))}
      {message.json && <NativeJson json={message.json} />}
    </div>
  );
}

interface ScrollingProps extends SearchProps {
  readonly message: DisplayMessage;
  readonly label: string;
  readonly className?: string;
}

/** A message in a box of limited height, which is scrolled to the first match. */
export function ScrollingMessage({ message, pattern, label, className = "box" }: ScrollingProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const firstMatch = box.current?.querySelector("mark");
    if (firstMatch) box.current?.scrollTo({ top: firstMatch.offsetTop - 60 });
  }, [message, pattern]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex lint/a11y/useSemanticElements: a keyboard scrolls only what has the focus.
    <div ref={box} class={className} role="group" aria-label={label} tabIndex={0}>
      <MessageContent message={message} pattern={pattern} />
    </div>
  );
}

/** Returns the text around the first match in `messages`, or else the start of the first message. */
function buildPreview(messages: readonly DisplayMessage[], pattern: RegExp | undefined): string {
  for (const { text } of pattern ? messages.flatMap(({ parts }) => parts) : []) {
    const startIndex = (pattern?.exec(text)?.index ?? 0) - PREVIEW_CONTEXT_LENGTH;
    if (startIndex > 0) return `…${text.slice(startIndex, startIndex + PREVIEW_LENGTH)}`;
    if (pattern?.test(text)) return text.slice(0, PREVIEW_LENGTH);
  }
  const previews = messages[0]?.parts.map(({ label = "", text }) =>
    `${label === "" || (label === "result" && text) ? "" : `${label}:`} ${text.trimStart().slice(0, PREVIEW_LENGTH)}`.trim(),
  );
  return previews?.join(" · ").slice(0, PREVIEW_LENGTH) || "(empty)";
}

function getBadge({ source, message }: ListItem): string | undefined {
  if (source === "edited") return message.hasClipMarker ? "clipped" : "edited";
  if (source === "insertion") return "inserted";
  return source === "digest" || source === "repair" ? source : undefined;
}

interface RowProps extends SearchProps {
  readonly item: ListItem;
  readonly tokenScale: number;
  readonly isInitiallyOpen?: boolean;
}

/** A one-line summary of a message, which opens to its whole text and that of its originals. */
export function MessageRow({ item, pattern, tokenScale, isInitiallyOpen = false }: RowProps): VNode {
  const [isOpen, setOpen] = useState(isInitiallyOpen);
  const { numbers, source, message, originals } = item;
  const badge = getBadge(item);
  const formatTokens = ({ tokenCount }: DisplayMessage): string => formatCompact(Math.round(tokenScale * tokenCount));
  return (
    <li>
      <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary class="row">
          <small class="number">{numbers.length > 0 && `m${numbers[0]}`}</small>
          <b class={`role ${message.role}`}>{message.role}</b>
          <span class="preview">
            {badge && <span class={`badge ${source}`}>{badge}</span>}
            <HighlightedText text={buildPreview([message, ...originals], pattern)} pattern={pattern} />
          </span>
          <small class="tokens">{formatTokens(message)}</small>
        </summary>
        {isOpen &&
          (pattern || originals.length > 0 ? (
            <ScrollingMessage label="Text" message={message} pattern={pattern} />
          ) : (
            <MessageContent message={message} pattern={pattern} />
          ))}
        {isOpen &&
          originals.map((original, index) => (
            <div key={index} class="original">
              <p>Original, {formatTokens(original)} tokens</p>
              <ScrollingMessage label="Original" message={original} pattern={pattern} />
            </div>
          ))}
      </details>
    </li>
  );
}
