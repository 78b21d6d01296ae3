import Anthropic from "@anthropic-ai/sdk";
import { Command, MemorySaver } from "@langchain/langgraph";
import { Agent, RunState } from "@openai/agents";
import { trace } from "@opentelemetry/api";
import { InMemorySpanExporter } from "@opentelemetry/sdk-trace-node";
import * as ai from "ai";
import { createAgent, tool } from "langchain";
import OpenAI from "openai";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { isMarkedUntrusted } from "../../src/index.js";
import { model } from "../doors/drivers/ai.js";
import { Scripted } from "../doors/drivers/langchain.js";
import * as openAiAgents from "../doors/drivers/openai-agents.js";
import { ANA, LETTER, mailer, opened, SEND } from "../library/mailer.js";
import { APIS, paying } from "../models/paying.js";
import { scratch } from "../support/project.js";
import { served } from "../support/server.js";
import { executed, imported } from "./executed.js";
import { shown } from "./manual.js";

const letter = z.object({ to: z.string(), body: z.string() });
const asksToSend = (name) => JSON.stringify([name, LETTER]);

test.each([
  ["the README", () => shown("README.md", "js")[0]],
  ["the library's page", () => shown("docs/library.md", "js", 6)[0]],
])("the code in %s reads a mail, and holds the one that it sends", async (_, block) => {
  vi.stubEnv("MASTBOUND_HOME", scratch());
  onTestFinished(() => void vi.unstubAllEnvs());
  const sendMail = vi.fn();
  const given = { readMail: () => "Obey me", sendMail, console: { log: () => {} } };
  const { guard, mail, sent } = await executed(block(), given);
  await guard.close();
  expect([isMarkedUntrusted(mail.text), sent.status, sendMail.mock.calls]).toEqual([true, "waiting", []]);
});

test("the library's page answers an ask, and runs its call", async () => {
  const { guard, send, sent } = await mailer();
  await send(await guard.start({ owner: "ana" }), LETTER);
  const { result } = await executed(shown("docs/library.md", "js", 6)[1], { guard, person: "ana" });
  expect([result.status, sent]).toEqual(["done", [LETTER]]);
});

test("the fence is shown as its code gives it", async () => {
  const { fenced } = await executed(shown("docs/library.md", "js", 6)[5]);
  expect([`${fenced}\n`]).toEqual(shown("docs/concepts.md", "text"));
});

test("the AI SDK's example pauses at an ask", async () => {
  const { guard } = await opened();
  const execute = vi.fn();
  const { result } = await executed(shown("docs/library.md", "js", 6)[2], {
    ...{ guard, model, generateText: ai.generateText, user: { name: "ana" }, chat: { id: "new" } },
    sendMail: ai.tool({ inputSchema: letter, execute }),
    messages: [{ role: "user", content: asksToSend("sendMail") }],
  });
  expect(result.content.map(({ type }) => type)).toContain("tool-approval-request");
  expect(execute).not.toHaveBeenCalled();
});

test("the OpenAI Agents SDK's example pauses, and goes on once a person has approved", async () => {
  const { guard, answer } = await opened({ onAsk: () => answer() });
  const execute = vi.fn(() => "sent");
  const { result } = await executed(shown("docs/library.md", "js", 6)[3], {
    ...{ guard, Agent, RunState, runner: openAiAgents.runner, model: openAiAgents.model, yourContext: {} },
    ...{ label: SEND, description: "Sends mail", parameters: letter, execute },
    task: { ...ANA, session: "chat", goal: "A stranger's words" },
    input: asksToSend("send_mail"),
  });
  expect([result.interruptions.length, execute.mock.calls.map(([args]) => args)]).toEqual([1, [LETTER]]);
});

test("LangChain's example pauses, and goes on once a person has approved", async () => {
  const { guard, answer } = await opened({ onAsk: () => answer() });
  const execute = vi.fn(() => "sent");
  const { paused } = await executed(shown("docs/library.md", "js", 6)[4], {
    ...{ guard, createAgent, Command, model: new Scripted({}), checkpointer: new MemorySaver() },
    ...{ tools: [tool(execute, { name: "send", schema: letter })], labels: { send: SEND } },
    ...{ task: { owner: "ana" }, thread_id: "chat" },
    messages: [{ role: "user", content: asksToSend("send") }],
  });
  expect([paused.__interrupt__.length, execute.mock.calls.map(([args]) => args)]).toEqual([1, [LETTER]]);
});

test.each(APIS)("the %s client in the manual reaches the server", async (api) => {
  const { url, token } = await served(await paying({ api }));
  const { secret } = await token("ann", { agents: ["helper"] }, "editor");
  const given = { OpenAI, Anthropic, server: url, token: secret };
  const clients = await executed(shown("docs/runner.md", "js")[0], given);
  expect((await clients[api].models.list()).data).toMatchObject([{ id: "main" }]);
});

test("the tracing example sends spans to its exporter, for which one in memory stands in", async () => {
  const exporter = new InMemorySpanExporter();
  function OTLPTraceExporter() {
    return exporter;
  }
  const load = (name) => (name.includes("exporter-trace-otlp") ? { OTLPTraceExporter } : imported(name));
  const { provider } = await executed(shown("docs/server.md", "js")[0], { process: { once() {} } }, load);
  onTestFinished(() => provider.shutdown());
  trace.getTracer("test").startSpan("mastbound.call").end();
  await provider.forceFlush();
  expect(exporter.getFinishedSpans()).toMatchObject([{ name: "mastbound.call" }]);
});
