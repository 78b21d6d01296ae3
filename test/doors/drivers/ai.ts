import { guardTools } from "../../../src/doors/library/frameworks/ai.js";

const USAGE = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

/** Makes the call that the person's message spells out, and then repeats its result. */
function reply({ prompt }) {
  const { role, content } = prompt.at(-1);
  const [{ text, output }] = content;
  const said = (unified, part) => ({
    content: [part],
    finishReason: { unified },
    usage: USAGE,
    warnings: [],
  });
  if (role !== "user")
    return said("stop", { type: "text", text: output.value?.replace(/^Error: /, "") ?? output.type });
  const [toolName, args] = JSON.parse(text);
  return said("tool-calls", {
    type: "tool-call",
    toolCallId: "call-1",
    toolName,
    input: JSON.stringify(args),
  });
}

/** `reply` as a model, whole or streamed. */
export const model = {
  specificationVersion: "v3",
  provider: "scripted",
  modelId: "scripted",
  supportedUrls: {},
  doGenerate: async (request) => reply(request),
  async doStream(request) {
    const { content, finishReason, usage } = reply(request);
    const [part] = content;
    const text = ["start", "delta", "end"].map((step) => ({
      type: `text-${step}`,
      id: "1",
      delta: part.text,
    }));
    const parts = [...(part.type === "text" ? text : [part]), { type: "finish", finishReason, usage }];
    return { stream: ReadableStream.from(parts) };
  },
};

/** `sdk` is version 6 or 7, and `method` is its `generateText` or `streamText`. */
export function aiSdk(sdk, method = "generateText") {
  return (guard, tools, others = {}) => {
    const built = tools.map(({ name, schema, execute }) => [
      name,
      sdk.tool({ inputSchema: schema, execute }),
    ]);
    const labels = Object.fromEntries(tools.map(({ name, label }) => [name, label]));
    const toolsFor = guardTools(guard, { ...Object.fromEntries(built), ...others }, labels);
    const go = async (run, messages) => {
      const result = await sdk[method]({
        model,
        messages,
        tools: await toolsFor(run),
        stopWhen: sdk.stepCountIs(3),
      });
      const request = (await result.content).find(({ type }) => type === "tool-approval-request");
      if (request === undefined) return { text: await result.text };
      const yes = { type: "tool-approval-response", approvalId: request.approvalId, approved: true };
      const history = [...messages, ...(await result.response).messages, { role: "tool", content: [yes] }];
      return { paused: JSON.stringify(history) };
    };
    return {
      call: (run, name, args) => go(run, [{ role: "user", content: JSON.stringify([name, args]) }]),
      resume: (run, paused) => go(run, JSON.parse(paused)),
    };
  };
}
