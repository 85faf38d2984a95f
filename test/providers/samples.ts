import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";

// The same conversation in each format and shape: a request with an image; reasoning, text and two calls; one result
// with an image and one without; a response; and user text with a block of an unknown type.

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const PNG_DATA_URL = `data:image/png;base64,${PNG}`;
const PNG_BYTES = Uint8Array.from(Buffer.from(PNG, "base64"));

const buildTextBlock = (content, type = "text") => ({ type, text: content });
const unknownBlock = { type: "hologram", depth: 3 };
const cacheMarker = { cache_control: { type: "ephemeral" } };
const schema = { type: "object", properties: { path: { type: "string" } } };
const [INPUT_A, INPUT_B] = [{ path: "a" }, { path: "b" }];
const chatTools = [{ type: "function", function: { name: "read", parameters: schema } }];

const chat = {
  model: "claude-sonnet-4-5",
  max_tokens: 500,
  tools: chatTools,
  messages: [
    { role: "system", content: "Be brief." },
    { role: "user", content: [buildTextBlock("Compare"), { type: "image_url", image_url: { url: PNG_DATA_URL } }] },
    {
      role: "assistant",
      content: "Reading",
      reasoning_content: "Both first",
      thinking_blocks: [{ type: "thinking", thinking: "Both first", signature: "SIGNED" }],
      tool_calls: [INPUT_A, INPUT_B].map((input) => ({
        id: input.path,
        type: "function",
        function: { name: "read", arguments: JSON.stringify(input) },
      })),
    },
    { role: "tool", tool_call_id: "a", trace: "kept", content: [{ ...buildTextBlock("alpha"), ...cacheMarker }] },
    { role: "tool", tool_call_id: "b", content: "beta" },
    { role: "assistant", content: "They differ" },
    { role: "user", content: [buildTextBlock("Thanks"), unknownBlock] },
  ],
};

const anthropicImage = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };
const anthropic = {
  model: "claude-sonnet-4-5",
  max_tokens: 500,
  system: [{ ...buildTextBlock("Be brief."), ...cacheMarker }],
  tools: [{ name: "read", input_schema: schema }],
  messages: [
    { role: "user", content: [buildTextBlock("Compare"), anthropicImage] },
    {
      role: "assistant",
      content: [
        { type: "thinking", thinking: "Both first", signature: "SIGNED" },
        buildTextBlock("Reading"),
        ...[INPUT_A, INPUT_B].map((input) => ({ type: "tool_use", id: input.path, name: "read", input })),
      ],
    },
    {
      role: "user",
      content: [
        {
          type: "tool_result",
          tool_use_id: "a",
          trace: "kept",
          content: [buildTextBlock("alpha"), anthropicImage],
          ...cacheMarker,
        },
        { type: "tool_result", tool_use_id: "b", content: "beta" },
      ],
    },
    { role: "assistant", content: "They differ" },
    { role: "user", content: [buildTextBlock("Thanks"), unknownBlock] },
  ],
};

const buildAssistantItem = (id, content) => ({
  type: "message",
  id,
  role: "assistant",
  status: "completed",
  content: [buildTextBlock(content, "output_text")],
});
const inputImage = { type: "input_image", image_url: PNG_DATA_URL };
const responses = {
  model: "gpt-5",
  max_output_tokens: 500,
  instructions: "Be brief.",
  tools: [{ type: "function", name: "read", parameters: schema }],
  input: [
    { role: "user", content: [buildTextBlock("Compare", "input_text"), inputImage] },
    {
      type: "reasoning",
      id: "rs_1",
      summary: [buildTextBlock("Both first", "summary_text")],
      encrypted_content: "SIGNED",
    },
    buildAssistantItem("msg_SIGNED", "Reading"),
    ...[INPUT_A, INPUT_B].map((input) => ({
      type: "function_call",
      id: `fc_SIGNED${input.path}`,
      call_id: input.path,
      name: "read",
      arguments: JSON.stringify(input),
    })),
    {
      type: "function_call_output",
      call_id: "a",
      trace: "kept",
      output: [buildTextBlock("alpha", "input_text"), inputImage],
    },
    { type: "function_call_output", call_id: "b", output: "beta" },
    buildAssistantItem("msg_2", "They differ"),
    { role: "user", content: [buildTextBlock("Thanks", "input_text"), unknownBlock] },
  ],
};

const agentsImage = { type: "input_image", image: PNG_DATA_URL };
const agentsResult = { type: "function_call_result", name: "read", status: "completed" };
const agents = {
  ...responses,
  input: [
    { role: "user", content: [buildTextBlock("Compare", "input_text"), agentsImage] },
    {
      type: "reasoning",
      id: "rs_1",
      content: [buildTextBlock("Both first", "input_text")],
      providerData: { encrypted_content: "SIGNED" },
    },
    buildAssistantItem("msg_SIGNED", "Reading"),
    ...[INPUT_A, INPUT_B].map((input) => ({
      type: "function_call",
      callId: input.path,
      name: "read",
      arguments: JSON.stringify(input),
    })),
    { ...agentsResult, callId: "a", trace: "kept", output: [buildTextBlock("alpha", "input_text"), agentsImage] },
    { ...agentsResult, callId: "b", output: buildTextBlock("beta") },
    ...responses.input.slice(-2),
  ],
};

const inlineData = { mimeType: "image/png", data: PNG };
const contents = [
  { role: "user", parts: [{ text: "Compare" }, { inlineData }] },
  {
    role: "model",
    parts: [
      { text: "Both first", thought: true },
      { text: "Reading" },
      { functionCall: { id: "a", name: "read", args: INPUT_A }, thoughtSignature: "SIGNED" },
      { functionCall: { id: "b", name: "read", args: INPUT_B } },
    ],
  },
  {
    role: "user",
    parts: [
      {
        functionResponse: {
          id: "a",
          name: "read",
          trace: "kept",
          response: { output: "alpha" },
          parts: [{ inlineData }],
        },
      },
      { functionResponse: { id: "b", name: "read", response: { result: "beta" } } },
    ],
  },
  { role: "model", parts: [{ text: "They differ" }, { text: "", thoughtSignature: "SIGNED" }] },
  { role: "user", parts: [{ text: "Thanks" }, { hologram: { depth: 3 } }] },
];
const geminiTools = [{ functionDeclarations: [{ name: "read", parameters: schema }] }];
const geminiRest = {
  contents,
  tools: geminiTools,
  systemInstruction: { parts: [{ text: "Be brief." }] },
  generationConfig: { maxOutputTokens: 500 },
};
const geminiSdk = {
  model: "gemini-3-pro",
  contents,
  config: { tools: geminiTools, systemInstruction: "Be brief.", maxOutputTokens: 500 },
};
const toSnakeCase = (body) =>
  JSON.parse(
    JSON.stringify(body).replace(/"(\w+)":/g, (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)),
  );

const image = { format: "png", source: { bytes: PNG_BYTES } };
const bedrock = {
  modelId: "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
  inferenceConfig: { maxTokens: 500 },
  system: [{ text: "Be brief." }, { cachePoint: { type: "default" } }],
  toolConfig: { tools: [{ toolSpec: { name: "read", inputSchema: { json: schema } } }] },
  messages: [
    { role: "user", content: [{ text: "Compare" }, { image }] },
    {
      role: "assistant",
      content: [
        { reasoningContent: { reasoningText: { text: "Both first", signature: "SIGNED" } } },
        { text: "Reading" },
        ...[INPUT_A, INPUT_B].map((input) => ({ toolUse: { toolUseId: input.path, name: "read", input } })),
      ],
    },
    {
      role: "user",
      content: [
        { toolResult: { toolUseId: "a", trace: "kept", content: [{ text: "alpha" }, { image }] } },
        { toolResult: { toolUseId: "b", content: [{ text: "beta" }] } },
        { cachePoint: { type: "default" } },
      ],
    },
    { role: "assistant", content: [{ text: "They differ" }] },
    { role: "user", content: [{ text: "Thanks" }, { hologram: { depth: 3 } }] },
  ],
};

const ollama = {
  model: "qwen3",
  options: { num_predict: 500 },
  tools: chatTools,
  messages: [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Compare", images: [PNG] },
    {
      role: "assistant",
      content: "Reading",
      thinking: "Both first",
      tool_calls: [INPUT_A, INPUT_B].map((input) => ({ id: input.path, function: { name: "read", arguments: input } })),
    },
    { role: "tool", tool_call_id: "a", trace: "kept", content: "alpha", images: [PNG] },
    { role: "tool", tool_call_id: "b", content: "beta" },
    { role: "assistant", content: "They differ" },
    { role: "user", content: [buildTextBlock("Thanks"), unknownBlock] },
  ],
};

const buildSdkMessages = (file, outputFile) => [
  { role: "user", content: [buildTextBlock("Compare"), file] },
  {
    role: "assistant",
    content: [
      { type: "reasoning", text: "Both first", providerOptions: { anthropic: { signature: "SIGNED" } } },
      buildTextBlock("Reading"),
      ...[INPUT_A, INPUT_B].map((input) => ({ type: "tool-call", toolCallId: input.path, toolName: "read", input })),
    ],
  },
  {
    role: "tool",
    content: [
      {
        type: "tool-result",
        toolCallId: "a",
        toolName: "read",
        trace: "kept",
        output: { type: "content", value: [buildTextBlock("alpha"), outputFile] },
      },
      { type: "tool-result", toolCallId: "b", toolName: "read", output: { type: "text", value: "beta" } },
    ],
  },
  { role: "assistant", content: [buildTextBlock("They differ")] },
  { role: "user", content: [buildTextBlock("Thanks"), unknownBlock] },
];
const sdk = {
  model: { modelId: "claude-sonnet-4-5" },
  maxOutputTokens: 500,
  system: "Be brief.",
  tools: { read: { inputSchema: { jsonSchema: schema } } },
  messages: buildSdkMessages(
    { type: "image", image: Buffer.from(PNG_BYTES) },
    { type: "image-data", mediaType: "image/png", data: PNG },
  ),
};
const taggedFile = { type: "file", mediaType: "image/png", data: { type: "data", data: PNG_BYTES } };
const sdkCallOptions = {
  maxOutputTokens: 500,
  tools: [{ type: "function", name: "read", inputSchema: schema }],
  prompt: [{ role: "system", content: "Be brief." }, ...buildSdkMessages(taggedFile, taggedFile)],
};

const standardImage = { type: "image", mimeType: "image/png", data: PNG };
const instances = [
  new SystemMessage("Be brief."),
  new HumanMessage({ content: [buildTextBlock("Compare"), standardImage] }),
  new AIMessage({
    content: anthropic.messages[1].content,
    tool_calls: [INPUT_A, INPUT_B].map((args) => ({ id: args.path, name: "read", args })),
  }),
  new ToolMessage({
    tool_call_id: "a",
    artifact: "kept",
    content: [{ ...buildTextBlock("alpha"), ...cacheMarker }, standardImage],
  }),
  new ToolMessage({ tool_call_id: "b", content: "beta" }),
  new AIMessage("They differ"),
  new HumanMessage({ content: [buildTextBlock("Thanks"), unknownBlock] }),
];
const buildLangchainRequest = (shape) => ({
  model: { model: "claude-sonnet-4-5", maxTokens: 500 },
  tools: chatTools,
  messages: instances.map(shape),
});

export const samples = [
  ["openai-chat", "body", chat],
  ["openai-responses", "body", responses],
  ["openai-responses", "Agents SDK items", agents],
  ["anthropic", "body", anthropic],
  ["gemini", "REST body", geminiRest],
  ["gemini", "REST body in snake case", toSnakeCase(geminiRest)],
  ["gemini", "SDK parameters", geminiSdk],
  ["bedrock", "body", bedrock],
  ["ollama", "body", ollama],
  ["ai-sdk", "generateText options", sdk],
  ["ai-sdk", "call options of version 7", sdkCallOptions],
  ["langchain", "instances", buildLangchainRequest((message) => message)],
  ["langchain", "serialized", buildLangchainRequest((message) => message.toJSON())],
  ["langchain", "stored", buildLangchainRequest((message) => message.toDict())],
  ["langchain", "dicts", buildLangchainRequest((message) => ({ type: message.type, ...message.toJSON().kwargs }))],
].map(([name, shape, request]) => ({ name, shape, request }));

export const getSampleRequest = (name) => samples.find((sample) => sample.name === name).request;
