import { gzipSync } from "node:zlib";
import { REPLAY_BUNDLE } from "../../ui/bundles.ts";
import { renderPage } from "../../ui/render-page.ts";
import type { ReplayData } from "../../ui/replay/replay-data.ts";
import { recommendSubject } from "../recommend-subject.ts";
import { type Replay, type ReplayOptions, replay } from "../replay.ts";
import { buildComparisonData } from "./build-comparison-data.ts";
import { buildTranscriptData } from "./build-transcript-data.ts";

/** Once the embedded transcripts reach this length, later ones have totals only, so that a browser can open the page. */
const MAX_EMBEDDED_LENGTH = 100_000_000;

/** Returns the longest prefix of all `names` that ends with a path separator. */
function findCommonDirectory(names: readonly string[]): string {
  let directory = "";
  for (const segment of names[0]?.split(/(?<=[\\/])/).slice(0, -1) ?? []) {
    if (!names.every((name) => name.startsWith(directory + segment))) break;
    directory += segment;
  }
  return directory;
}

/** Runs `replay`, and renders its result as a self-contained HTML page that makes no network request. */
export async function replayWithPage(options: ReplayOptions): Promise<{ result: Replay; page: string }> {
  const transcriptsById: Record<string, string> = {};
  let transcriptCount = 0;
  let embeddedLength = 0;
  const result = await replay({
    ...options,
    onTranscript(replayed) {
      if (embeddedLength < MAX_EMBEDDED_LENGTH) {
        const base64 = gzipSync(JSON.stringify(buildTranscriptData(replayed))).toBase64();
        transcriptsById[`transcript-${transcriptCount++}`] = base64;
        embeddedLength += base64.length;
      }
      options.onTranscript?.(replayed);
    },
  });
  const prefixLength = findCommonDirectory(result.transcripts.map(({ name }) => name)).length;
  const data: ReplayData = {
    overall: buildComparisonData("All transcripts", result),
    transcripts: result.transcripts.map((transcript) => {
      const recommended = recommendSubject(transcript.runs, transcript.uncompacted);
      const name = transcript.name.slice(prefixLength);
      return buildComparisonData(name, {
        ...transcript,
        recommended,
        transcripts: [{ ...transcript, name }],
      });
    }),
  };
  return {
    result,
    page: renderPage(REPLAY_BUNDLE, { title: "Foldback replay", dataById: { data, ...transcriptsById } }),
  };
}
