import { generateText, streamText } from "ai";
import { expect } from "vitest";
import { languageModel } from "../../src/models/routes.js";
import { guarded } from "../support/guarded.js";
import { scriptedModel } from "../support/model.js";

export const APIS = ["openai", "anthropic"];
export const BUDGET = { steps: 100, tool_calls: 100, duration: "1h", tokens: 100_000, money: "1.00" };

/** What a promise is rejected with. */
export const thrown = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

/** A guarded agent with one route, `main`, to a scripted provider. */
export async function paying({ api = "openai", script, budget = {}, route = {}, ...more } = {}) {
  const provider = await scriptedModel(script);
  const desk = await guarded({
    settings: { routes: { main: provider.route(api, route) }, database: more.url },
    declaration: { budget: { ...BUDGET, ...budget } },
    ...more,
  });
  const modelOf = async (guard = desk.guard) =>
    (await languageModel(desk.policy().project, "main", guard.modelBudget)).model;
  return {
    ...desk,
    provider,
    modelOf,
    ask: async (options = {}) => generateText({ model: await modelOf(), prompt: "Hi", ...options }),
    /** The text of a streamed reply. It throws what the stream reports. */
    async stream(options = {}) {
      const result = streamText({ model: await modelOf(), prompt: "Hi", onError: () => {}, ...options });
      const parts = [];
      for await (const part of result.fullStream) parts.push(part);
      const failed = parts.find(({ type }) => type === "error");
      if (failed) throw failed.error;
      return result;
    },
    charged: async () => (await desk.lastRun()).tally.models,
  };
}
