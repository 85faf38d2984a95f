export type { ReportMetadata } from "../../model-call/framework/build-report-metadata.ts";
export { type AiSdkOptions, foldbackMiddleware } from "./middleware.ts";
export { foldbackPrepareStep } from "./prepare-step.ts";
export { recallTools } from "./recall-tools.ts";
export { aiSdkSummarizer } from "./summarizer.ts";
