import { useEffect, useState } from "preact/hooks";

/** What the reader has selected. Numbers count from one, as the page displays them. */
type Selection = Partial<
  Record<"transcript" | "policy" | "conversation" | "request" | "tab" | "search" | "matchCase", string | undefined>
>;

export interface SelectionProps {
  readonly selection: Selection;
  /** An undefined or empty value restores the default. */
  readonly onSelect: (change: Selection) => void;
}

const readSelection = (): Selection => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Keeps the selection in the URL's fragment, so that it survives a reload and can be linked to. */
export function useSelection(): SelectionProps {
  const [selection, setSelection] = useState(readSelection);
  useEffect(() => {
    window.onhashchange = () => setSelection(readSelection());
  }, []);

  function onSelect(change: Selection): void {
    const previous = readSelection();
    const next = { ...previous, ...change };
    const entries = Object.entries(next).filter(([, value]) => value);
    setSelection(Object.fromEntries(entries));
    // Back returns to the previous transcript or conversation, but does not undo each keystroke.
    const method =
      next.transcript !== previous.transcript || next.conversation !== previous.conversation
        ? "pushState"
        : "replaceState";
    history[method](null, "", `#${new URLSearchParams(entries as string[][])}`);
  }
  return { selection, onSelect };
}

/** Converts a number from the URL to an index below `count`. Undefined if there is no such index. */
export function parseIndex(text: string | undefined, count: number): number | undefined {
  const index = Number(text) - 1;
  return Number.isInteger(index) && index >= 0 && index < count ? index : undefined;
}
