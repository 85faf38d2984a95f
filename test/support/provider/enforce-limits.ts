import { isImage } from "./prompt.ts";
import { assertValid, listDescendants } from "./validation.ts";

export function enforceLimits(protocol, { body, bytes, tokens, model }, limits) {
  const { window = Infinity, maxBytes = Infinity, maxImages = Infinity, quota = Infinity } = limits;
  const { status, message } = protocol.buildSizeError?.(maxBytes) ?? {
    status: 413,
    message: "Request exceeds the maximum allowed number of bytes.",
  };
  assertValid(bytes <= maxBytes, message, { kind: "bytes", status });
  const images = listDescendants(body).filter(isImage).length;
  assertValid(images <= maxImages, `Too many images in request: ${images}, maximum allowed: ${maxImages}.`, {
    kind: "bytes",
  });
  assertValid(
    tokens <= quota,
    `Request too large for ${model} on tokens per min (TPM): Limit ${quota}, Requested ${tokens}.`,
    { kind: "quota", status: 429 },
  );
  assertValid(tokens <= window, protocol.formatOverflowMessage({ sent: tokens, limit: window, model }), {
    kind: "tokens",
  });
}
