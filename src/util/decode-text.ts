/** The encoding that a UTF-16 byte-order mark announces. Windows PowerShell writes one with `>`. */
export function detectUtf16([first, second]: Uint8Array): "utf-16le" | "utf-16be" | undefined {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : undefined;
}

/** Decodes UTF-8, or UTF-16 with a byte-order mark. Unless `fatal` is true, invalid bytes become U+FFFD. */
export function decodeUnicode(bytes: Uint8Array, { fatal = false } = {}): string {
  return new TextDecoder(detectUtf16(bytes), { fatal }).decode(bytes);
}

/** Like `decodeUnicode`, but converts CRLF to LF, and returns undefined for any other encoding. */
export function decodeText(bytes: Uint8Array): string | undefined {
  try {
    const text = decodeUnicode(bytes, { fatal: true });
    return text.includes("\0") ? undefined : text.replaceAll("\r\n", "\n");
  } catch {
    return undefined;
  }
}
