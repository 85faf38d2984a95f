import { crc32 } from "node:zlib";

export const formatDataEvent = (data) => `data: ${JSON.stringify(data)}\n\n`;
export const formatNamedEvent = (data) => `event: ${data.type}\n${formatDataEvent(data)}`;

/** Splits `text` into two fragments, so that clients must concatenate them. */
export function splitIntoFragments(text) {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}

function encodeUint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const appendChecksum = (bytes) => Buffer.concat([bytes, encodeUint32(crc32(bytes))]);

export function encodeAwsFrame(type, data) {
  const fields = { ":event-type": type, ":content-type": "application/json", ":message-type": "event" };
  const headers = Buffer.from(
    Object.entries(fields)
      .map(
        ([name, value]) =>
          `${String.fromCharCode(name.length)}${name}\x07\0${String.fromCharCode(value.length)}${value}`,
      )
      .join(""),
  );
  const payload = Buffer.from(JSON.stringify(data));
  const prelude = appendChecksum(
    Buffer.concat([encodeUint32(16 + headers.length + payload.length), encodeUint32(headers.length)]),
  );
  return appendChecksum(Buffer.concat([prelude, headers, payload]));
}
