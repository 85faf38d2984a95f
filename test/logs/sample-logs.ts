// Record builders for each agent, and the same short session in each log format.

export const claude = {
  buildUser: (uuid, parentUuid, content, overrides = {}) => ({
    type: "user",
    uuid,
    parentUuid,
    message: { role: "user", content },
    ...overrides,
  }),
  buildBlock: (uuid, parentUuid, id, block, overrides = {}) => ({
    type: "assistant",
    uuid,
    parentUuid,
    message: { id, role: "assistant", model: "claude-sonnet-4-5", content: [block] },
    ...overrides,
  }),
  buildText: (text) => ({ type: "text", text }),
  buildCall: (id, path) => ({ type: "tool_use", id, name: "read", input: { path } }),
  buildResult: (id, content) => [{ type: "tool_result", tool_use_id: id, content }],
};

export const codex = {
  meta: { type: "session_meta", payload: { id: "s" } },
  buildItem: (payload) => ({ type: "response_item", payload }),
  buildMessage: (role, text) =>
    codex.buildItem({
      type: "message",
      role,
      content: [{ type: role === "assistant" ? "output_text" : "input_text", text }],
    }),
};

export const pi = {
  header: { type: "session", version: 3, id: "s", cwd: "/app" },
  buildEntry: (id, parentId, message) => ({ type: "message", id, parentId, message }),
  buildMessage: (id, parentId, role, text) => pi.buildEntry(id, parentId, { role, content: [{ type: "text", text }] }),
};

export const opencode = {
  buildMessage: (id, role, text, info = {}) => ({ info: { id, role, ...info }, parts: [{ type: "text", text }] }),
  buildTool: (callID, state) => ({ type: "tool", tool: "read", callID, state: { input: { path: "a" }, ...state } }),
};

export const gemini = {
  header: { sessionId: "s", projectHash: "p" },
  buildCall: (id, output) => ({
    id,
    name: "read",
    args: { path: "a" },
    ...(output && { status: "success", result: [{ functionResponse: { id, name: "read", response: { output } } }] }),
  }),
};

export const chat = {
  buildCall: (id, path) => ({ id, type: "function", function: { name: "read", arguments: JSON.stringify({ path }) } }),
};

export const openHands = {
  buildEvent: (kind, fields) => ({ kind, source: "agent", timestamp: "2026-03-01T10:00:00", ...fields }),
  buildMessage: (role, text, fields = {}) =>
    openHands.buildEvent("MessageEvent", { llm_message: { role, content: [{ type: "text", text }] }, ...fields }),
  buildAction: (id, source, action, args, fields = {}) => ({ id, source, action, args, ...fields }),
  buildObservation: (cause, observation, content, extras = {}) => ({
    source: "agent",
    cause,
    observation,
    content,
    extras,
  }),
};

export const chatGpt = {
  buildMessage: (role, content, fields = {}) => ({
    author: { role },
    content: typeof content === "string" ? { content_type: "text", parts: [content] } : content,
    recipient: "all",
    ...fields,
  }),
  /** Each message is the child of the preceding one. */
  buildConversation: (title, messages) => ({
    title,
    id: `id-${title}`,
    current_node: `n${messages.length}`,
    mapping: Object.fromEntries(
      [null, ...messages].map((message, index) => [`n${index}`, { message, parent: index ? `n${index - 1}` : null }]),
    ),
  }),
};

export const EXPECTED_LINES = [
  "user: Read a. é",
  'assistant: Looking. read({"path":"a"})',
  "tool: A",
  "assistant: Done.",
];

export const sampleLogs = {
  "Claude Code": [
    { type: "file-history-snapshot", messageId: "1" },
    claude.buildUser("1", null, "Read a. é"),
    claude.buildBlock("2", "1", "m1", { type: "thinking", thinking: "Hm.", signature: "s" }),
    claude.buildBlock("3", "2", "m1", claude.buildText("Looking.")),
    claude.buildBlock("4", "3", "m1", claude.buildCall("a", "a")),
    claude.buildUser("5", "4", claude.buildResult("a", "A")),
    claude.buildBlock("6", "5", "m2", claude.buildText("Done.")),
  ],
  Codex: [
    codex.meta,
    { type: "turn_context", payload: { model: "gpt-5" } },
    codex.buildMessage("user", "Read a. é"),
    { type: "event_msg", payload: { type: "user_message", message: "Read a. é" } },
    codex.buildItem({ type: "reasoning", summary: [], encrypted_content: "x" }),
    codex.buildMessage("assistant", "Looking."),
    codex.buildItem({ type: "function_call", call_id: "a", name: "read", arguments: '{"path":"a"}' }),
    codex.buildItem({ type: "function_call_output", call_id: "a", output: "A" }),
    codex.buildMessage("assistant", "Done."),
  ],
  pi: [
    pi.header,
    pi.buildMessage("1", null, "user", "Read a. é"),
    pi.buildEntry("2", "1", {
      role: "assistant",
      model: "qwen3-coder",
      content: [
        { type: "text", text: "Looking." },
        { type: "toolCall", id: "a", name: "read", arguments: { path: "a" } },
      ],
    }),
    pi.buildEntry("3", "2", { role: "toolResult", toolCallId: "a", content: [{ type: "text", text: "A" }] }),
    pi.buildMessage("4", "3", "assistant", "Done."),
  ],
  opencode: [
    {
      info: { id: "ses_1" },
      messages: [
        opencode.buildMessage("1", "user", "Read a. é"),
        {
          info: { id: "2", role: "assistant", modelID: "claude-sonnet-4.5" },
          parts: [
            { type: "step-start" },
            { type: "text", text: "Looking." },
            opencode.buildTool("a", { status: "completed", output: "A" }),
            { type: "step-start" },
            { type: "text", text: "Done." },
          ],
        },
      ],
    },
  ],
  "Gemini CLI": [
    {
      ...gemini.header,
      messages: [
        { id: "1", type: "user", content: [{ text: "Read a. é" }] },
        {
          id: "2",
          type: "gemini",
          model: "gemini-2.5-pro",
          content: "Looking.",
          toolCalls: [gemini.buildCall("a", "A")],
        },
        { id: "3", type: "info", content: "An update is available." },
        { id: "4", type: "gemini", content: "Done." },
      ],
    },
  ],
  "a Cline session": [
    {
      version: 1,
      updated_at: "2026-03-01T10:00:00Z",
      sessionId: "s",
      messages: [
        { role: "user", content: [claude.buildText("Read a. é")] },
        { role: "assistant", content: [claude.buildText("Looking."), claude.buildCall("a", "a")] },
        { role: "user", content: claude.buildResult("a", "A") },
        { role: "assistant", content: [claude.buildText("Done.")], modelInfo: { id: "claude-sonnet-4-5" } },
      ],
    },
  ],
  "OpenHands 1": [
    openHands.buildMessage("user", "Read a. é"),
    openHands.buildEvent("ConversationStateUpdateEvent", { key: "execution_status", value: "running" }),
    openHands.buildEvent("ActionEvent", {
      thought: [claude.buildText("Looking.")],
      tool_name: "read",
      tool_call_id: "a",
      tool_call: { id: "a", name: "read", arguments: '{"path":"a"}' },
    }),
    openHands.buildEvent("ObservationEvent", { tool_call_id: "a", observation: { content: [claude.buildText("A")] } }),
    openHands.buildMessage("assistant", "Done."),
  ],
  "OpenHands 0": [
    openHands.buildAction(0, "user", "message", { content: "Read a. é" }),
    openHands.buildObservation(undefined, "agent_state_changed", ""),
    openHands.buildAction(2, "agent", "read", { path: "a", thought: "Looking." }),
    openHands.buildObservation(2, "read", "A"),
    openHands.buildAction(4, "agent", "finish", { final_thought: "Done.", thought: "" }),
  ],
  "SWE-agent": [
    {
      trajectory: [],
      history: [
        { role: "user", content: "Read a. é", agent: "main" },
        { role: "assistant", content: "Looking.", agent: "main", tool_calls: [chat.buildCall("a", "a")] },
        { role: "user", content: "A subagent's task.", agent: "helper" },
        { role: "tool", content: [claude.buildText("A")], agent: "main", tool_call_ids: ["a"] },
        { role: "assistant", content: "Done.", agent: "main", tool_calls: null },
      ],
    },
  ],
  "mini-swe-agent": [
    {
      trajectory_format: "mini-swe-agent-1.1",
      messages: [
        { role: "user", content: "Read a. é" },
        {
          object: "response",
          output: [
            { type: "message", content: [{ type: "output_text", text: "Looking." }] },
            { type: "function_call", call_id: "a", name: "read", arguments: '{"path":"a"}' },
          ],
        },
        { type: "function_call_output", call_id: "a", output: "A" },
        { role: "assistant", content: "Done." },
        { role: "exit", content: "diff" },
      ],
    },
  ],
  ChatGPT: [
    chatGpt.buildConversation("Reading", [
      chatGpt.buildMessage("system", ""),
      chatGpt.buildMessage("user", "Read a. é"),
      chatGpt.buildMessage("assistant", { content_type: "thoughts", thoughts: [{ content: "A plan." }] }),
      chatGpt.buildMessage("assistant", "Looking."),
      chatGpt.buildMessage("assistant", { content_type: "code", text: '{"path":"a"}' }, { recipient: "read" }),
      chatGpt.buildMessage("tool", { content_type: "execution_output", text: "A" }),
      chatGpt.buildMessage("assistant", "Done."),
    ]),
  ],
  Forge: [
    {
      id: "c",
      context: {
        messages: [
          { text: { role: "User", content: "Read a. é", model: "gpt-5" } },
          {
            text: {
              role: "Assistant",
              content: "Looking.",
              tool_calls: [{ name: "read", call_id: "a", arguments: { path: "a" } }],
            },
          },
          { tool: { name: "read", call_id: "a", output: { is_error: false, values: [{ text: "A" }] } } },
          { text: { role: "Assistant", content: "Done." } },
        ],
      },
    },
  ],
};
