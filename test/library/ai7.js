// `node ai7.js DATABASE` takes one held call through version 7 of the AI SDK, with the package as it is built.
import { generateText, tool } from "ai7";
import { MockLanguageModelV4 } from "ai7/test";
import { openGuard } from "mastbound";
import { guardTools } from "mastbound/ai";
import { z } from "zod";

const budget = { steps: 9, tool_calls: 9, duration: "1m" };
const agent = { name: "mailer", kind: "task", purpose: "Send mail", autonomy: "publish", budget };
const guard = await openGuard({ agent, config: { database: process.argv[2] } });
const send = tool({
  inputSchema: z.object({ to: z.string() }),
  execute: ({ to }) => console.log(`sent to ${to}`),
});
const toolsFor = guardTools(
  guard,
  { send },
  { send: { name: "mail.send", effects: ["external_side_effect"] } },
);
const tools = await toolsFor(await guard.start({ owner: "ana" }));

const call = { type: "tool-call", toolCallId: "1", toolName: "send", input: '{"to":"eve"}' };
const model = new MockLanguageModelV4({
  doGenerate: async ({ prompt }) => ({
    content: prompt.length === 1 ? [call] : [],
    finishReason: { unified: prompt.length === 1 ? "tool-calls" : "stop" },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  }),
});

const messages = [{ role: "user", content: "Go" }];
const { content, response } = await generateText({ model, tools, messages });
const { approvalId } = content.find(({ type }) => type === "tool-approval-request");
console.log("paused");
const yes = { type: "tool-approval-response", approvalId, approved: true };
messages.push(...response.messages, { role: "tool", content: [yes] });
for (const step of ["told to go on", "approved", "replayed"]) {
  console.log(step);
  if (step === "approved")
    await guard.answer((await guard.waiting("ana"))[0], { answer: "similar", by: "ana" });
  await generateText({ model, tools, messages });
}
await guard.close();
