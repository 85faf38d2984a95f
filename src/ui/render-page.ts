import type { PageBundle } from "./bundles.ts";

/** Renders a complete document. Each value of `dataById` is embedded as JSON. `title` and the ids are not escaped. */
export function renderPage(
  { script, style, policy }: PageBundle,
  { title, dataById = {} }: { readonly title: string; readonly dataById?: Readonly<Record<string, unknown>> },
): string {
  const dataElements = Object.entries(dataById).map(
    ([id, data]) =>
      `<script type="application/json" id="${id}">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>\n`,
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<body>
<noscript>This page requires JavaScript.</noscript>
<main></main>
${dataElements.join("")}<script>${script}</script>
</body>
</html>
`;
}
