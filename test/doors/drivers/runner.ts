import { EventEmitter, once } from "node:events";
import { onTestFinished } from "vitest";
import { ledgerOf } from "../../../src/host/ledger.js";
import { Service } from "../../../src/host/service.js";
import { candidateOf } from "../../../src/runner/evaluations/earned.js";
import { driveOn, leaving, startDrivenRun, takeDrivenRun } from "../../../src/runner/runner.js";
import { ADMIN } from "../../support/guarded.js";
import { scriptedModel } from "../../support/model.js";

/** The model keeps each request open until the scenario has chosen its next call. */
export const runner = {
  tools: "integration",
  async open(world) {
    const turns = new EventEmitter();
    const model = await scriptedModel(async ({ messages }) => {
      turns.emit("shown", messages.at(-1).text);
      return { calls: await once(turns, "chosen") };
    });
    world.configure({ routes: { main: model.route() } });
    const { machine, config } = world;
    const boot = async () =>
      new Service({ machine, config, ledger: await ledgerOf(machine, undefined), log() {}, onAsk() {} });
    let service = await boot();
    let driving;
    let stop;
    const leave = async () => {
      stop.abort(leaving());
      await driving;
      await service.close();
    };
    const shown = () => Promise.race([once(turns, "shown").then(([text]) => text), driving]);
    const drive = (held) => {
      stop = new AbortController();
      turns.removeAllListeners();
      driving = driveOn(service, held, { signal: stop.signal, tell() {}, onFailure() {} });
      return shown();
    };
    await world.ledger.evaluationResults.add(candidateOf(service.policyOf("agent")(), "main"), Date.now());
    const goal = { text: "Answer my mail", typed: true };
    const held = await startDrivenRun(service, "agent", { starter: ADMIN, goal, route: "main" });
    await drive(held);
    onTestFinished(leave);
    return {
      call(name, args) {
        turns.emit("chosen", { name: `mail__${name}`, args });
        return shown();
      },
      resume: async () => drive(await takeDrivenRun(service.ledger, held.run, Date.now())),
      async restart() {
        await leave();
        service = await boot();
      },
    };
  },
};
