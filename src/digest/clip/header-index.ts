import { findUpperBound } from "../../util/find-upper-bound.ts";
import { endsAtBlankLine, type GroupKind } from "../extract/group-headers.ts";
import type { Line } from "./lines.ts";

interface Group {
  readonly header: Line;
  /** Exclusive. */
  endIndex: number;
}

/** Finds the headers above a line, without which it would seem to belong to an earlier file. Filled in line order. */
export class HeaderIndex {
  readonly #groupsByKind = new Map<GroupKind | "diff", Group[]>();

  addHeader(kind: GroupKind | "diff", header: Line): void {
    if (kind === "file" || kind === "commit") this.#endGroup("diff", header.index);
    this.#groupsByKind.getOrInsert(kind, []).push({ header, endIndex: Infinity });
  }

  addBlankLine(index: number): void {
    for (const kind of this.#groupsByKind.keys())
      if (kind !== "diff" && endsAtBlankLine(kind)) this.#endGroup(kind, index);
  }

  /** At most one header of each kind. */
  findHeaders(index: number): Line[] {
    const headers: Line[] = [];
    for (const groups of this.#groupsByKind.values()) {
      const group = groups[findUpperBound(groups, index, ({ header }) => header.index) - 1];
      if (group && group.header.index < index && index < group.endIndex) headers.push(group.header);
    }
    return headers;
  }

  #endGroup(kind: GroupKind | "diff", index: number): void {
    const group = this.#groupsByKind.get(kind)?.at(-1);
    if (group) group.endIndex = Math.min(group.endIndex, index);
  }
}
