// A tool that fails, with the guard and without it.
import { Agent, tool } from "@openai/agents";
import * as ai6 from "ai";
import * as ai7 from "ai7";
import { createAgent, FakeToolCallingModel, tool as langChainTool } from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { markUntrusted } from "../../src/core/fence/index.js";
import { guardTools } from "../../src/doors/library/frameworks/ai.js";
import { guardMiddleware } from "../../src/doors/library/frameworks/langchain.js";
import { guardContext, guardTool } from "../../src/doors/library/frameworks/openai-agents.js";
import { model } from "../doors/drivers/ai.js";
import { model as agentsModel, runner } from "../doors/drivers/openai-agents.js";
import { ANA, opened, READ } from "./mailer.js";

const THROWN = new RangeError("Row 7");
const FENCED = markUntrusted("Row 7", READ.name);
const PROMPT = JSON.stringify(["act", {}]);
const schema = z.object({});
const execute = () => {
  throw THROWN;
};

describe.each([
  [6, ai6],
  [7, ai7],
])("the AI SDK %i", (_, sdk) => {
  const both = async (options) => {
    const { guard } = await opened();
    const tools = { act: sdk.tool({ inputSchema: schema, ...options }) };
    const guarded = await guardTools(guard, tools, { act: READ })(await guard.start(ANA));
    const outcomeOf = async (given) => {
      const { content, response } = await sdk.generateText({ model, prompt: PROMPT, tools: given });
      return { part: content.at(-1), output: response.messages.at(-1).content[0].output };
    };
    return Promise.all([tools, guarded].map(outcomeOf));
  };

  test("gets a thrown error as one, fenced, with the original as its cause", async () => {
    const [bare, guarded] = await both({ execute });
    expect([guarded.part.type, guarded.output.type]).toEqual([bare.part.type, bare.output.type]);
    expect(guarded.part.error.cause).toBe(THROWN);
    expect(guarded.output.value).toContain(FENCED);
  });

  test("gets what toModelOutput calls an error as one", async () => {
    const [bare, guarded] = await both({
      execute: () => 7,
      toModelOutput: () => ({ type: "error-text", value: "Row 7" }),
    });
    expect(guarded.output).toEqual({ type: bare.output.type, value: expect.stringContaining(FENCED) });
  });
});

describe("the OpenAI Agents SDK", () => {
  const both = async (more) => {
    const { guard } = await opened();
    const options = { name: "act", description: "Acts", parameters: schema, execute, ...more };
    const [bare, guarded] = [tool(options), guardTool(guard, READ, options)].map(
      (made) => new Agent({ name: "a", model: agentsModel, tools: [made] }),
    );
    const context = await guardContext(await guard.start(ANA), guarded);
    const runs = [runner.run(bare, PROMPT), runner.run(guarded, PROMPT, { context })];
    return Promise.all(runs.map((run) => run.then(({ finalOutput }) => finalOutput, String)));
  };

  test.each([{}, { errorFunction: null }])("with %j ends as it does unguarded", async (options) => {
    const [bare, guarded] = await both(options);
    expect(guarded).toBe(bare);
  });

  test("gives a tool's errorFunction the original, and fences what it says", async () => {
    const errorFunction = (_, error) => (error === THROWN ? error.message : "another error");
    expect(await both({ errorFunction })).toEqual(["Row 7", FENCED]);
  });
});

test("LangChain gets a thrown error as a message with the status error", async () => {
  const { guard } = await opened();
  const agent = createAgent({
    model: new FakeToolCallingModel({ toolCalls: [[{ id: "c1", name: "act", args: {} }], []] }),
    tools: [langChainTool(execute, { name: "act", description: "Acts", schema })],
    middleware: [guardMiddleware(guard, { act: READ })],
  });
  const { messages } = await agent.invoke(
    { messages: ["Go."] },
    { context: { run: await guard.start(ANA) } },
  );
  expect(messages.find(({ tool_call_id }) => tool_call_id)).toMatchObject({
    status: "error",
    content: FENCED,
  });
});
