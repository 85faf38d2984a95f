import type { VNode } from "preact";
import { formatInteger } from "../format-number.ts";
import type { ListItem, RequestItems } from "../search-request.ts";
import type { DisplayMessage, ValuePair } from "../view-data.ts";

export const sumTokens = (messages: readonly DisplayMessage[]): number =>
  messages.reduce((sum, { tokenCount }) => sum + tokenCount, 0);

const SEGMENTS: readonly { name: string; className: string; sources: readonly ListItem["source"][] }[] = [
  { name: "kept", className: "kept", sources: ["fields", "client", "unknown"] },
  { name: "clipped or edited", className: "edited", sources: ["edited"] },
  { name: "digest", className: "digest", sources: ["digest"] },
  { name: "inserted", className: "insertion", sources: ["insertion", "repair"] },
  { name: "folded", className: "folded", sources: ["folded"] },
];

interface SizeBarsProps {
  readonly items: RequestItems;
  readonly tokens: ValuePair;
  readonly sentLabel: string;
}

/** Draws the client's history and the sent request to one scale, divided by what happened to each message. */
export function SizeBars({ items: { sent, folded }, tokens, sentLabel }: SizeBarsProps): VNode {
  const segments = SEGMENTS.map((segment) => {
    const items = [...sent, ...folded].filter(({ source }) => segment.sources.includes(source));
    const tokenCount = sumTokens(items.map(({ message }) => message));
    const isUnchanged = segment.name === "kept" || segment.name === "folded";
    return {
      ...segment,
      uncompacted: isUnchanged ? tokenCount : sumTokens(items.flatMap(({ originals }) => originals)),
      compacted: segment.name === "folded" ? 0 : tokenCount,
    };
  }).filter(({ compacted, uncompacted }) => compacted + uncompacted > 0);
  const renderBar = (label: string, name: keyof ValuePair): VNode => (
    <div class="bar">
      {label}
      <div style={{ width: `${(100 * tokens[name]) / Math.max(1, tokens.compacted, tokens.uncompacted)}%` }}>
        {segments.map(
          (segment) =>
            segment[name] > 0 && <i key={segment.name} class={segment.className} style={{ flexGrow: segment[name] }} />,
        )}
      </div>
      <b>{formatInteger(tokens[name])}</b>
    </div>
  );
  return (
    <div class="bars">
      {renderBar("History", "uncompacted")}
      {renderBar(sentLabel, "compacted")}
      <p class="legend">
        {segments.map(({ name, className }) => (
          <span key={name} class={`key ${className}`}>
            {name}
          </span>
        ))}
      </p>
    </div>
  );
}
