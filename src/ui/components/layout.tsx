import type { ComponentChildren, VNode } from "preact";
import type { Tile } from "../view-data.ts";

interface HeaderProps {
  readonly product: string;
  readonly subtitle: string;
  readonly headline: string;
  readonly children?: ComponentChildren;
}

export function PageHeader({ product, subtitle, headline, children }: HeaderProps): VNode {
  return (
    <header class="page-header">
      <p class="brand">
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <path d="M3 18 11 6v12l9-12v12" />
        </svg>
        <b>Foldback {product}</b>
        <span>{subtitle}</span>
      </p>
      <div class="controls">{children}</div>
      <h1>{headline}</h1>
    </header>
  );
}

export function Tiles({ tiles }: { readonly tiles: readonly Tile[] }): VNode {
  return (
    <dl class="tiles">
      {tiles.map(({ label, value, note }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>
            <b>{value}</b> {note}
          </dd>
        </div>
      ))}
    </dl>
  );
}

interface CardProps {
  readonly title: string;
  readonly id?: string;
  readonly aside?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Card({ title, id, aside, children }: CardProps): VNode {
  return (
    <section class="card" id={id} tabIndex={id ? -1 : undefined}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

interface ChoiceProps {
  readonly label: string;
  readonly options: readonly { readonly value: string; readonly content: ComponentChildren }[];
  readonly value: string;
  readonly onChange: (value: string) => void;
}

/** A group of radio buttons, drawn as one control. */
export function SegmentedControl({ label, options, value, onChange }: ChoiceProps): VNode {
  return (
    <div class="segmented" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option.value}>
          <input type="radio" name={label} checked={option.value === value} onChange={() => onChange(option.value)} />
          {option.content}
        </label>
      ))}
    </div>
  );
}

interface TableProps {
  readonly headings: readonly string[];
  readonly rows: readonly {
    readonly key: string;
    readonly cells: readonly ComponentChildren[];
    readonly isSelected?: boolean;
    readonly onSelect?: (() => void) | undefined;
  }[];
}

/** The first cell names its row. On a narrow screen each row becomes a block of labelled values. */
export function Table({ headings, rows }: TableProps): VNode {
  return (
    <table>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th key={heading} scope="col">
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ key, cells: [name, ...cells], isSelected, onSelect }) => (
          <tr key={key} aria-current={isSelected || undefined}>
            <th scope="row">
              {onSelect ? (
                <button type="button" class="link" onClick={onSelect}>
                  {name}
                </button>
              ) : (
                name
              )}
            </th>
            {headings.slice(1).map((heading, index) => (
              <td key={heading} data-label={heading}>
                {cells[index] || undefined}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
