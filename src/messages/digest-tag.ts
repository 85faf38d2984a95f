/** The attributes of `<foldback-record>`. They let a history that contains a digest continue with no other state. */
export interface DigestTagAttributes {
  /** The segment that contains the originals. */
  readonly segmentId: string;
  /** The number of the first message after the folded range. */
  readonly nextNumber: number;
  /** The numbers of retained messages from inside the range, such as pinned ones. They follow the digest. */
  readonly retainedNumbers?: readonly number[];
  /** The hashes of the pinned media that are merged with the digest. */
  readonly mediaHashes?: readonly string[];
  /** The number of messages after the digest at the time of the fold. */
  readonly followingMessageCount: number;
  /** The fold threshold at the time of the fold. */
  readonly tokenLimit: number;
}

export interface ParsedDigestTag extends DigestTagAttributes {
  readonly body: string;
  /** The text of user messages that were merged with the digest. */
  readonly textBefore: string;
  readonly textAfter: string;
}

const OPENING_TAG =
  /<foldback-record id="(\w{14})" (?:held="(\d[\d ]*)" )?(?:media="(\w[\w ]*)" )?next="m(\d{1,9})" kept="(\d{1,9})" limit="(\d{1,16})">\n/;
const CLOSING_TAG = "\n</foldback-record>";

/** Escapes `body`, so that it cannot open or close the tag. */
export function renderDigestTag(body: string, attributes: DigestTagAttributes): string {
  const { segmentId, retainedNumbers, mediaHashes, nextNumber, followingMessageCount, tokenLimit } = attributes;
  const escapedBody = body.replace(/<(?=\/?foldback-record)/gi, "&lt;").toWellFormed();
  const held = retainedNumbers?.length ? `held="${retainedNumbers.join(" ")}" ` : "";
  const media = mediaHashes?.length ? `media="${mediaHashes.join(" ")}" ` : "";
  return `<foldback-record id="${segmentId}" ${held}${media}next="m${nextNumber}" kept="${followingMessageCount}" limit="${tokenLimit}">\n${escapedBody}${CLOSING_TAG}`;
}

export function parseDigestTag(text: string): ParsedDigestTag | undefined {
  const match = OPENING_TAG.exec(text);
  const endOffset = match ? text.indexOf(CLOSING_TAG, match.index) : -1;
  if (!match || endOffset < 0) return undefined;
  const [openingTag, segmentId = "", held, media, next, kept, limit] = match;
  return {
    segmentId,
    retainedNumbers: held?.split(" ").map(Number),
    mediaHashes: media?.split(" "),
    nextNumber: Number(next),
    followingMessageCount: Number(kept),
    tokenLimit: Number(limit),
    body: text.slice(match.index + openingTag.length, endOffset),
    textBefore: text.slice(0, match.index).trim(),
    textAfter: text.slice(endOffset + CLOSING_TAG.length).trim(),
  };
}
