import { Agent, Runner, RunState, setTracingDisabled, Usage } from "@openai/agents";
import { assistantMessage, functionCall } from "@openai/agents/testing";
import { guardContext, guardTool } from "../../../src/doors/library/frameworks/openai-agents.js";

setTracingDisabled(true);

/** Makes the call that the person's message spells out, and then repeats its result. */
export const model = {
  async getResponse({ input }) {
    const { role, content, output } = input.at(-1);
    const said =
      role === "user"
        ? functionCall(...JSON.parse(content), { callId: "call-1" })
        : assistantMessage(output.text ?? output);
    return { output: [said], usage: new Usage() };
  },
};

export const runner = new Runner({ tracingDisabled: true });

/** The SDK's own tells the model nothing of an error. */
const errorFunction = (_, { message }) => message;

export function openAiAgents(guard, tools, others = []) {
  const guarded = tools.map(({ name, label, schema, execute }) =>
    guardTool(guard, label, { name, description: name, parameters: schema, execute, errorFunction }),
  );
  const agent = new Agent({ name: "mailer", model, tools: [...guarded, ...others] });
  const replyOf = (result) =>
    result.interruptions.length > 0 ? { paused: result.state.toString() } : { text: result.finalOutput };
  return {
    agent,
    async call(run, name, args) {
      const context = await guardContext(run, agent);
      return replyOf(await runner.run(agent, JSON.stringify([name, args]), { context }));
    },
    async resume(run, paused) {
      const state = await RunState.fromStringWithContext(agent, paused, await guardContext(run, agent));
      for (const interruption of state.getInterruptions()) state.approve(interruption);
      return replyOf(await runner.run(agent, state));
    },
  };
}
