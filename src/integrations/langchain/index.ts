export type { ReportMetadata } from "../../model-call/framework/build-report-metadata.ts";
export { foldbackMiddleware, type LangChainOptions } from "./middleware.ts";
export { langChainSummarizer } from "./summarizer.ts";
