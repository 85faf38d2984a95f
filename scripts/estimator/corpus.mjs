// The estimator's training and held-out texts.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { loadRecordedTranscripts } from "../../test/support/reference.ts";

export const countExactTokens = (text) => countTokens(text, { disallowedSpecial: new Set() });

/** Two whole projects and four whole tasks, so that the held-out set shares no file with the training set. */
const HELD_OUT = /session-bridge|gatomia|airline-t(?:2|4|13|27)-/;

/** The billed text of each message, deduplicated. */
export function loadMessageTexts({ heldOut }) {
  const transcripts = [...loadRecordedTranscripts("coding"), ...loadRecordedTranscripts("dialogue")];
  const texts = transcripts
    .filter(({ id }) => HELD_OUT.test(id) === heldOut)
    .flatMap(({ messages }) => messages)
    .map(({ content, tool_calls: calls = [] }) =>
      [
        ...(Array.isArray(content) ? content.map((part) => part.text) : [content]),
        ...calls.map((call) => call.function.name + call.function.arguments),
      ]
        .filter(Boolean)
        .join("\n"),
    );
  return [...new Set(texts)].filter(Boolean);
}

export const sampleItems = (list, count, nextRandom) =>
  Array.from({ length: count }, () => list[nextRandom(list.length)]);

function sampleExcerpt(text, length, nextRandom) {
  const start = nextRandom(Math.max(1, text.length - length));
  return text.slice(start, start + length).toWellFormed();
}

/** Excerpts of the code, data and prose in `directories`, at most 250 for each file extension. */
export function loadSourceTexts(directories, nextRandom) {
  const files = directories.flatMap((directory) =>
    readdirSync(directory, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name)),
  );
  return ["md", "ts", "js", "json", "py", "h", "html", "css", "yml", "txt", "map"].flatMap((extension) => {
    const matching = files.filter((file) => file.endsWith(`.${extension}`)).sort();
    const sampledFiles = sampleItems(matching, Math.min(matching.length, 250), nextRandom);
    return sampledFiles.map((file) => sampleExcerpt(readFileSync(file, "utf8"), 200 + nextRandom(1_500), nextRandom));
  });
}

const LANGUAGES =
  "zh_CN zh_TW ja ko ru uk bg el hy he ar fa hi mr bn ta te th my ka km vi de fr es pt it pl cs tr fi hu id nl";

function loadTranslations(file) {
  const data = readFileSync(file);
  return Array.from({ length: data.readUInt32LE(8) }, (_, index) => {
    const entry = data.readUInt32LE(16) + 8 * index;
    const start = data.readUInt32LE(entry + 4);
    return data.toString("utf8", start, start + data.readUInt32LE(entry));
  });
}

/** Sentences in many languages, from the system's gettext catalogues. Those with an odd index are held out. */
export function loadTranslatedTexts({ heldOut, nextRandom }) {
  return LANGUAGES.split(" ").map((language) => {
    const directory = `/usr/share/locale/${language}/LC_MESSAGES`;
    const sentences = readdirSync(directory)
      .filter((file) => !file.startsWith("iso"))
      .flatMap((file) => loadTranslations(join(directory, file)))
      .filter((text, index) => text.length > 25 && !/[%\0\ufffd]|\n./.test(text) && index % 2 === Number(heldOut));
    return [language, Array.from({ length: 100 }, () => sampleItems(sentences, 6, nextRandom).join(" "))];
  });
}

const listCharacters = (first, last) =>
  Array.from({ length: last - first + 1 }, (_, index) => String.fromCodePoint(first + index));
const ASCII = listCharacters(32, 126);
const filterAscii = (pattern) => ASCII.filter((character) => pattern.test(character));
const ALPHABETS = {
  base64: filterAscii(/[A-Za-z\d+/]/),
  base64url: filterAscii(/[\w-]/),
  base32: filterAscii(/[A-Z2-7]/),
  hex: filterAscii(/[a-f\d]/),
  "upper hex": filterAscii(/[A-F\d]/),
  digits: filterAscii(/\d/),
  "spaced numbers": [...filterAscii(/\d/), " ", ", ", "."],
  "lower case": filterAscii(/[a-z]/),
  "upper case": filterAscii(/[A-Z]/),
  "spaced letters": filterAscii(/[A-Za-z]/).map((letter) => `${letter} `),
  DNA: [..."ACGT"],
  punctuation: filterAscii(/[^A-Za-z\d ]/),
  ASCII,
  "white space": [..." \t\n\r"],
  controls: listCharacters(0, 31),
  "Latin-1": listCharacters(0, 255),
  emoji: listCharacters(0x1f300, 0x1f64f),
  "spaced emoji": listCharacters(0x1f300, 0x1f9ff).map((emoji) => ` ${emoji}`),
  symbols: listCharacters(0x2190, 0x28ff),
  Han: listCharacters(0x4e00, 0x9fff),
  Hangul: listCharacters(0xac00, 0xd7a3),
  "any BMP": listCharacters(0x80, 0xd7ff),
  "rare planes": [
    ...listCharacters(0x10000, 0x12fff),
    ...listCharacters(0x20000, 0x22fff),
    ...listCharacters(0xe0000, 0xe1fff),
  ],
};

/** Random text, for which an estimate from the word or character count is inaccurate. */
export function generateRandomTexts(nextRandom) {
  const randomGroups = Object.entries(ALPHABETS).map(([name, alphabet]) => [
    name,
    Array.from({ length: 60 }, () => sampleItems(alphabet, 100 + nextRandom(400), nextRandom).join("")),
  ]);
  const runs = [...ASCII, ..."\t\n\r\0─═━█…😀", "\r\n"].map((character) => character.repeat(300 + nextRandom(300)));
  return [...randomGroups, ["runs", runs]];
}

/** Repetitions of 2 or 3 characters, which a bigram model cannot distinguish from words. */
export function generateRepetitiveTexts(nextRandom) {
  return Array.from({ length: 400 }, () =>
    sampleItems(filterAscii(/[a-z ]/), 2 + nextRandom(2), nextRandom)
      .join("")
      .repeat(50),
  );
}
