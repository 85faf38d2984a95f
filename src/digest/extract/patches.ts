import type { JsonObject } from "../../util/json.ts";
import { getArgumentText, NEW_TEXT_KEY, OLD_TEXT_KEY } from "./call-arguments.ts";
import type { FileChange } from "./digest-entry.ts";
import { abbreviateText } from "./text.ts";

export interface TextEdit {
  readonly oldText: string;
  readonly newText: string;
  /** The line of a patch that names the file. */
  readonly fileHeader?: string | undefined;
}

const PATCH_START = /^(?:.*?apply_patch.{0,20}\s)?\s?(?:\*\*\* Begin Patch|diff --git |--- a\/)/;
const FILE_HEADER = /^(?:\*\*\* (Add File|Update File|Delete File|Move to): |\+\+\+ b\/)(.{1,400})$/gm;

/** Finds an argument in the `apply_patch` or unified diff format, including one inside a shell command. */
export const findPatch = (args: JsonObject): string | undefined =>
  Object.entries(args)
    .map(([key, value]) => (NEW_TEXT_KEY.test(key) || OLD_TEXT_KEY.test(key) ? "" : getArgumentText(value)))
    .find((text) => PATCH_START.test(text.slice(0, 300)));

export function parsePatchChanges(patch: string): FileChange[] {
  const changes: FileChange[] = [];
  for (const [, operation, path = ""] of patch.matchAll(FILE_HEADER)) {
    const moved = operation === "Move to" ? changes.pop() : undefined;
    if (moved) changes.push({ path: moved.path, type: "deleted" });
    const type = operation === "Delete File" ? "deleted" : moved || operation === "Add File" ? "written" : "edited";
    changes.push({ path: abbreviateText(path, 400), type });
  }
  return changes;
}

export function parsePatchEdits(patch: string): TextEdit[] {
  const headers = [...patch.matchAll(FILE_HEADER)];
  return headers.flatMap(({ index, 0: header }, position) =>
    patch
      .slice(index + header.length, headers[position + 1]?.index)
      .split(/(?!^)\n(?=@@)/)
      .map((hunk, hunkIndex) => {
        const joinLines = (marker: RegExp): string =>
          hunk
            .split("\n")
            .flatMap((line) => (marker.test(line) ? line.slice(1) : []))
            .join("\n");
        const fileHeader = hunkIndex === 0 ? abbreviateText(header, 420) : undefined;
        return { oldText: joinLines(/^[- ]/), newText: joinLines(/^[+ ]/), fileHeader };
      }),
  );
}
