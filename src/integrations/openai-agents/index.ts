export { foldbackInputFilter, type InputFilterOptions } from "./input-filter.ts";
export { type AgentsOptions, foldbackModel, foldbackModelProvider } from "./model.ts";
export { recallTool } from "./recall-tool.ts";
export { agentsSummarizer } from "./summarizer.ts";
