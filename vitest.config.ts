import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      {
        extends: true,
        test: {
          name: "core",
          include: ["test/**/*.test.ts"],
          exclude: ["test/**/*.full.test.ts", "**/node_modules/**"],
        },
      },
      // These tests require a server, a browser or recorded transcripts. If one is missing, they fail rather than skip.
      { extends: true, test: { name: "full", include: ["test/**/*.full.test.ts"], testTimeout: 600_000 } },
    ],
  },
});
