// scripts/build.mjs evaluates this module and emits only its values, so the package does not depend on esbuild.
import { build } from "esbuild";

export interface PageBundle {
  readonly script: string;
  readonly style: string;
  /** A Content Security Policy that allows `script` and `style`, and no request to another origin. */
  readonly policy: string;
}

async function computeSourceHash(source: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(source));
  return `'sha256-${new Uint8Array(digest).toBase64()}'`;
}

async function bundleFile(path: string): Promise<string> {
  const entryPoints = [`${import.meta.dirname}/${path}`];
  const { outputFiles } = await build({ entryPoints, bundle: true, minify: true, write: false });
  return outputFiles.map(({ text }) => text).join("");
}

async function bundlePage(path: string, connectSource: string): Promise<PageBundle> {
  const [script, style] = await Promise.all([bundleFile(path), bundleFile("style.css")]);
  const sources = `connect-src ${connectSource}; script-src ${await computeSourceHash(script)}; style-src ${await computeSourceHash(style)}`;
  return {
    script,
    style,
    policy: `default-src 'none'; ${sources}; img-src data:; base-uri 'none'; form-action 'none'`,
  };
}

export const REPLAY_BUNDLE: PageBundle = await bundlePage("replay/main.tsx", "'none'");
export const DASHBOARD_BUNDLE: PageBundle = await bundlePage("dashboard/main.tsx", "'self'");
