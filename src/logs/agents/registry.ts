import { chatGpt } from "./chatgpt.ts";
import { claudeCode } from "./claude-code.ts";
import { clineSession } from "./cline.ts";
import { codex } from "./codex.ts";
import { cursor } from "./cursor.ts";
import { factoryDroid } from "./factory-droid.ts";
import { forge } from "./forge.ts";
import { geminiCli } from "./gemini-cli.ts";
import type { LogFormat } from "./log-format.ts";
import { opencode } from "./opencode.ts";
import { openHandsEvaluation } from "./openhands-evaluation.ts";
import { openHandsLegacy } from "./openhands-legacy.ts";
import { openHandsSdk } from "./openhands-sdk.ts";
import { pi } from "./pi.ts";
import { miniSweAgent, sweAgent } from "./swe-agent.ts";

export const logFormats: readonly LogFormat[] = [
  chatGpt,
  clineSession,
  openHandsSdk,
  openHandsLegacy,
  openHandsEvaluation,
  sweAgent,
  miniSweAgent,
  claudeCode,
  codex,
  pi,
  opencode,
  geminiCli,
  forge,
  factoryDroid,
  cursor,
];
