import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatInteger } from "../format-number.ts";

interface PagedListProps<Item> {
  readonly label: string;
  readonly items: readonly Item[];
  readonly pageSize: number;
  readonly emptyText: string;
  /** Returns an `li` element with a key. */
  readonly renderItem: (item: Item) => VNode;
}

/** A scrolling list that renders `pageSize` more items on demand. */
export function PagedList<Item>({ label, items, pageSize, emptyText, renderItem }: PagedListProps<Item>): VNode {
  const [visibleCount, setVisibleCount] = useState(pageSize);
  return (
    <section class="pane" aria-label={label}>
      {items.length > 0 ? <ol>{items.slice(0, visibleCount).map(renderItem)}</ol> : <p class="empty">{emptyText}</p>}
      {items.length > visibleCount && (
        <button type="button" class="more" onClick={() => setVisibleCount(2 * visibleCount)}>
          Show more ({formatInteger(items.length - visibleCount)} left)
        </button>
      )}
    </section>
  );
}
