import { Agent, OpenAIProvider, Runner, tool } from "@openai/agents";
import { z } from "zod";

/** Asks an agent on the OpenAI Agents SDK for the time over two turns, the second streamed. Returns both answers. */
export async function twoTurns(provider, instructions = undefined) {
  const time = tool({
    name: "time",
    description: "The time",
    parameters: z.object({}),
    execute: () => "noon",
  });
  const agent = new Agent({ name: "clock", model: "main", instructions, tools: [time] });
  const runner = new Runner({ modelProvider: new OpenAIProvider(provider), tracingDisabled: true });
  const first = await runner.run(agent, "What time is it?");
  const second = await runner.run(agent, [...first.history, { role: "user", content: "And now?" }], {
    stream: true,
  });
  await second.completed;
  return [first.finalOutput, second.finalOutput];
}
