import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gunzipSync } from "node:zlib";

/** Recorded transcripts and other reference material are third-party data, so they are stored outside the repository. */
export const resolveReferencePath = (...parts) => resolve(process.env.FOLDBACK_REFERENCE ?? "../shared", ...parts);

/** Loads the Chat Completions bodies of `corpus`, which is `coding` or `dialogue`. */
export function loadRecordedTranscripts(corpus) {
  const directory = resolveReferencePath("transcripts", corpus);
  return readdirSync(directory).map((file) => ({
    id: file.replace(".json.gz", ""),
    messages: JSON.parse(gunzipSync(readFileSync(join(directory, file))).toString()).messages,
  }));
}
