import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { streamText } from "ai";
import { machineOf } from "../dist/config/machine.js";
import { localAdmin } from "../dist/host/ledger.js";
import { driveOn, standing, startDrivenRun, withService } from "../dist/runner/runner.js";
import { inScratch, median, timed } from "./measure.js";
import { listening, PROVIDER } from "./models.js";

const RUNS = 300;
const GOAL = "word ".repeat(400).trim();

/** A whole run of one turn, from its start to its signed end, beside the same request by the AI SDK alone. */
export function measure() {
  return inScratch(async (folder) => {
    const children = [];
    try {
      const url = await listening([PROVIDER], {}, children);
      const config = join(folder, "mastbound.yaml");
      const main = { api: "openai", url, model: "bench", price: { input: 1, output: 2 } };
      const budget = { steps: 1, tool_calls: 1, duration: "1m", tokens: 100_000, money: 1 };
      mkdirSync(join(folder, "agents"));
      writeFileSync(config, JSON.stringify({ routes: { main } }));
      writeFileSync(
        join(folder, "agents/bench.json"),
        JSON.stringify({ name: "bench", kind: "task", purpose: "Be measured", budget }),
      );
      const machine = machineOf({ MASTBOUND_HOME: join(folder, "state") });
      const model = createOpenAICompatible({ name: "bench", baseURL: `${url}/v1` })("bench");
      return await withService(machine, config, console.error, (service) => compared(service, model));
    } finally {
      await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
    }
  });
}

async function compared(service, model) {
  const task = { starter: localAdmin(service.machine, "person"), goal: { text: GOAL, typed: true } };
  const following = { signal: new AbortController().signal, tell: () => {}, onFailure: console.error };
  const [driven, bare] = [[], []];
  for (let count = 0; count < RUNS; count += 1) {
    let held;
    driven.push(
      await timed(async () => {
        held = await startDrivenRun(service, "bench", task);
        await driveOn(service, held, following);
      }),
    );
    const { ending, reason } = await standing(service, held.run);
    if (ending !== "answered") throw new Error(reason);
    bare.push(await timed(() => streamText({ model, prompt: GOAL }).text));
  }
  const [ours, peer] = [driven, bare].map((times) => median(times.slice(RUNS / 3)));
  return [{ name: "a run of one turn p50, beside the AI SDK alone", ours, peer, unit: "ms" }];
}
