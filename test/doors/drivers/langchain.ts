import { randomUUID } from "node:crypto";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { Command, MemorySaver } from "@langchain/langgraph";
import { AIMessage, createAgent, tool } from "langchain";
import { guardMiddleware } from "../../../src/doors/library/frameworks/langchain.js";

/** Makes the call that the person's message spells out, and then repeats its result. */
export class Scripted extends BaseChatModel {
  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  async _generate(messages) {
    const { type, text } = messages.at(-1);
    const [name, args] = type === "human" ? JSON.parse(text) : [];
    const message = new AIMessage(name ? { content: "", tool_calls: [{ id: "call-1", name, args }] } : text);
    return { generations: [{ text: message.text, message }] };
  }
}

export function langChain(guard, tools, others = []) {
  const labels = Object.fromEntries(tools.map(({ name, label }) => [name, label]));
  const checkpointer = new MemorySaver();
  const agent = createAgent({
    model: new Scripted({}),
    tools: [...tools.map(({ name, schema, execute }) => tool(execute, { name, schema })), ...others],
    middleware: [guardMiddleware(guard, labels)],
    checkpointer,
  });
  const go = async (run, input, thread_id) => {
    const state = await agent.invoke(input, { context: { run }, configurable: { thread_id } });
    if (!state.__interrupt__) return { text: state.messages.at(-1).text, state };
    const { storage, writes } = checkpointer;
    return { paused: structuredClone({ thread_id, storage, writes }), state };
  };
  return {
    agent,
    call: (run, name, args) =>
      go(run, { messages: [{ role: "user", content: JSON.stringify([name, args]) }] }, randomUUID()),
    /** The checkpoints are put back as they were at the pause, as another process would find them. */
    resume(run, paused, decision = { type: "approve" }) {
      const { thread_id, ...saved } = structuredClone(paused);
      Object.assign(checkpointer, saved);
      return go(run, new Command({ resume: decision }), thread_id);
    },
  };
}
