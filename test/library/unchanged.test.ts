// Each kind of tool and result, bare and wrapped: the tool gets the same input, and the model the same result.
import { Agent, tool as agentsTool } from "@openai/agents";
import * as ai6 from "ai";
import * as ai7 from "ai7";
import { createAgent, tool as langChainTool } from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { guardTools } from "../../src/doors/library/frameworks/ai.js";
import { guardMiddleware } from "../../src/doors/library/frameworks/langchain.js";
import { guardContext, guardTool } from "../../src/doors/library/frameworks/openai-agents.js";
import { markUntrusted } from "../../src/index.js";
import { endedWith } from "../../src/replies/outcomes.js";
import { model as aiModel } from "../doors/drivers/ai.js";
import { langChain, Scripted } from "../doors/drivers/langchain.js";
import { model as agentsModel, openAiAgents, runner } from "../doors/drivers/openai-agents.js";
import { ANA, LETTER, opened, READ, SEND } from "./mailer.js";

const TRUSTED = {
  name: "kit.act",
  effects: ["read_public"],
  result: "system",
  private: false,
  content: "all",
};
const PIXELS = Buffer.alloc(3000, "pixels").toString("base64");
const NOTHING = z.object({});

class Money {
  #cents;
  constructor(cents) {
    this.#cents = cents;
  }
  toString() {
    return `${this.#cents} cents`;
  }
}
class Place {
  constructor(name) {
    this.name = name;
  }
}

/** Each runs one call, and returns what the model was sent of its result. With `door`, the tool is wrapped. */
const inAiSdk =
  (sdk) =>
  async ({ schema, execute, toModelOutput }, args, door) => {
    const tools = { act: sdk.tool({ inputSchema: schema, execute, toModelOutput }) };
    const { response } = await sdk.generateText({
      model: aiModel,
      prompt: JSON.stringify(["act", args]),
      tools: door ? await guardTools(door.guard, tools, { act: door.label })(door.run) : tools,
    });
    const { type, value } = response.messages.at(-1).content[0].output;
    // Providers write a JSON result out as text.
    return type === "json" ? JSON.stringify(value) : value;
  };
async function inAgents({ schema, execute }, args, door) {
  const options = { name: "act", description: "Acts", parameters: schema, execute };
  let sent;
  const model = {
    getResponse(request) {
      sent = request.input.at(-1).output;
      return agentsModel.getResponse(sent ? { input: [{ output: "Done." }] } : request);
    },
  };
  const tools = [door ? guardTool(door.guard, door.label, options) : agentsTool(options)];
  const agent = new Agent({ name: "a", model, tools });
  await runner.run(
    agent,
    JSON.stringify(["act", args]),
    door && { context: await guardContext(door.run, agent) },
  );
  return sent;
}
async function inLangChain({ schema, execute }, args, door) {
  const middleware = door ? [guardMiddleware(door.guard, { act: door.label })] : [];
  const agent = createAgent({
    model: new Scripted({}),
    tools: [langChainTool(execute, { name: "act", schema })],
    middleware,
  });
  const { messages } = await agent.invoke(
    { messages: [JSON.stringify(["act", args])] },
    { context: { run: door?.run } },
  );
  return messages.find(({ tool_call_id }) => tool_call_id).content;
}

const asContent = ({ output }) => ({ type: "content", value: output });
const FRAMEWORKS = [
  ["the AI SDK 6", inAiSdk(ai6), { type: "image-data", data: PIXELS, mediaType: "image/png" }],
  ["the AI SDK 7", inAiSdk(ai7), { type: "image-data", data: PIXELS, mediaType: "image/png" }],
  ["the OpenAI Agents SDK", inAgents, { type: "image", image: { data: PIXELS, mediaType: "image/png" } }],
  ["LangChain", inLangChain, { type: "image", data: PIXELS, mimeType: "image/png" }],
];

async function doorWith(label) {
  const { guard } = await opened();
  guard.wrap(label, () => {});
  return { guard, label, run: await guard.start(ANA) };
}

describe.each(FRAMEWORKS)("in %s", (_, play, image) => {
  // The Agents SDK takes no `transform`, even unguarded.
  const into = (change) =>
    z.object({ value: z.string()[play === inAgents ? "overwrite" : "transform"](change) });

  test.each([
    ["a date", (text) => new Date(text)],
    ["a URL", (text) => new URL(`https://${text}.example`)],
    ["a set", (text) => new Set(text.split("-"))],
    ["a map", (text) => new Map([[text, new Date(0)]])],
    ["a bigint", (text) => BigInt(text.replaceAll("-", ""))],
    ["bytes", (text) => Buffer.from(text)],
    ["an object of a class", (text) => new Place(text)],
    ["an object with private fields", (text) => new Money(text)],
  ])("a tool whose schema makes %s gets it", async (_, change) => {
    const got = [];
    const tool = { schema: into(change), execute: ({ value }) => `${got.push(value) && value}` };
    const args = { value: "2027-01-02" };
    // The AI SDK 6 clones its messages after the tool has run, and from Node 22 a URL cannot be cloned.
    const ending = (door) =>
      play(tool, args, door).catch((error) =>
        error.name === "DataCloneError" ? error.name : Promise.reject(error),
      );
    expect(await ending(await doorWith(TRUSTED))).toEqual(await ending());
    expect(got).toStrictEqual([got[1], got[1]]);
  });

  test.each([["a text"], [""], [{ rows: [1, null] }], [7], [{ type: "file", name: "a", content: "b" }]])(
    "the model gets the result %j as it would",
    async (result) => {
      const tool = { schema: NOTHING, execute: () => result };
      expect(await play(tool, {}, await doorWith(TRUSTED))).toEqual(await play(tool, {}));
    },
  );

  test("an image stays an image, and the text beside an untrusted one is fenced", async () => {
    const giving = (text) => ({
      schema: NOTHING,
      execute: () => [image, { type: "text", text }],
      toModelOutput: asContent,
    });
    expect(await play(giving("A cat"), {}, await doorWith(TRUSTED))).toEqual(await play(giving("A cat"), {}));
    const untrusted = await doorWith({ ...TRUSTED, result: undefined });
    expect(await play(giving("A cat"), {}, untrusted)).toEqual(
      await play(giving(markUntrusted("A cat", "kit.act")), {}),
    );
  });
});

test("in the OpenAI Agents SDK, input that a schema refuses fails as it would", async () => {
  const tool = { schema: z.object({ count: z.number() }), execute: () => "ran" };
  expect(await inAgents(tool, { count: "a" }, await doorWith(TRUSTED))).toEqual(
    await inAgents(tool, { count: "a" }),
  );
});

test("a tool whose whole input is one value works", async () => {
  const tool = {
    schema: z.object({ text: z.string() }).transform(({ text }) => text),
    execute: (text) => text.toUpperCase(),
  };
  expect(await inAiSdk(ai6)(tool, { text: "hi" }, await doorWith(TRUSTED))).toBe("HI");
});

test("a person's reason for rejecting a call in LangChain reaches the model", async () => {
  const { guard } = await opened();
  const agent = langChain(guard, [
    { name: "read", label: READ, schema: NOTHING, execute: () => "A letter" },
    {
      name: "send",
      label: SEND,
      schema: z.object({ to: z.string(), body: z.string() }),
      execute: () => "sent",
    },
  ]);
  const run = await guard.start(ANA);
  await agent.call(run, "read", {});
  const { paused } = await agent.call(run, "send", LETTER);
  expect((await agent.resume(run, paused, { type: "reject", message: "Write to Bo." })).text).toContain(
    "Write to Bo.",
  );
});

const SENDING = { schema: z.object({ to: z.string(), body: z.string() }), execute: () => "sent" };
const ASKING = JSON.stringify(["act", LETTER]);

/** A guard whose run has read a stranger's words, so that sending asks. */
async function markedDoor() {
  const door = await doorWith(SEND);
  await door.run.hear("A letter", "inbox");
  return door;
}

test.each([
  [6, ai6],
  [7, ai7],
])("a person's reason for rejecting a call in the AI SDK %s reaches the model", async (_, sdk) => {
  const { guard, run } = await markedDoor();
  const act = sdk.tool({ inputSchema: SENDING.schema, execute: SENDING.execute });
  const tools = await guardTools(guard, { act }, { act: SEND })(run);
  const asked = { role: "user", content: ASKING };
  const { content, response } = await sdk.generateText({ model: aiModel, messages: [asked], tools });
  const { approvalId } = content.find(({ type }) => type === "tool-approval-request");
  const no = { type: "tool-approval-response", approvalId, approved: false, reason: "Write to Bo." };
  let sent;
  const doGenerate = (request) => {
    sent = request.prompt.at(-1);
    return aiModel.doGenerate(request);
  };
  const messages = [asked, ...response.messages, { role: "tool", content: [no] }];
  await sdk.generateText({ model: { ...aiModel, doGenerate }, messages, tools });
  expect(sent.content).toMatchObject([{ output: { type: "execution-denied", reason: "Write to Bo." } }]);
});

test("a person's reason for rejecting a call in the OpenAI Agents SDK reaches the model", async () => {
  const { guard, run } = await markedDoor();
  const { agent } = openAiAgents(guard, [{ name: "act", label: SEND, ...SENDING }]);
  const { state, interruptions } = await runner.run(agent, ASKING, {
    context: await guardContext(run, agent),
  });
  state.reject(interruptions[0], { message: "Write to Bo." });
  expect((await runner.run(agent, state)).finalOutput).toBe("Write to Bo.");
});

test.each([
  [{ rows: [1, 2] }, JSON.stringify({ rows: [1, 2] }, null, 2), 1],
  [{ content: "The file" }, "The file", 1],
  [{ content: [{ type: "text", text: "The file" }] }, "The file", 1],
  [{ id: 7 }, "Made it", 2],
])("an MCP result's %j reaches the model once", (structuredContent, text, parts) => {
  const result = { content: [{ type: "text", text: markUntrusted(text, "a") }], structuredContent };
  expect(endedWith({ kind: "result", result, untrusted: "a" }).text.match(/source: a/g)).toHaveLength(parts);
});
