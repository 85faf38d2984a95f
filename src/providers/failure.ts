/** A provider error that a smaller request, or one without reasoning, can resolve. Excludes plain rate limiting. */
export type Failure =
  /** The input exceeds the window. `limit` and `sent` are input token counts, if the error states them.
   * `window` is the stated limit on input and response together, if `limit` is that less the request's reply cap. */
  | { readonly kind: "tokens"; readonly limit?: number; readonly sent?: number; readonly window?: number }
  /** The request exceeds a byte or image limit. */
  | { readonly kind: "bytes"; readonly limit?: number }
  /** One request exceeds the per-minute quota, so a retry cannot succeed. `limit` is not the window. */
  | { readonly kind: "quota"; readonly limit: number; readonly sent?: number }
  /** The provider rejected signed or encrypted reasoning. */
  | { readonly kind: "signature" };
