// Starts and resumes the runs that Mastbound drives, for the CLI and the server alike.

import { runNamed } from "../audit/runs.js";
import { isGood } from "../auth/credentials.js";
import { identitiesOf } from "../auth/people.js";
import type { Machine } from "../config/machine.js";
import type { Policy } from "../config/policy.js";
import { loadProject } from "../config/project.js";
import { mistake } from "../config/source.js";
import { MastboundError } from "../core/base/errors.js";
import { idOf, isOwner, may } from "../core/gate/access.js";
import type { Principal } from "../core/gate/state.js";
import { ledgerOf } from "../host/ledger.js";
import { planRun } from "../host/planner.js";
import { Service } from "../host/service.js";
import { routeOf } from "../models/route.js";
import { tariffOf } from "../models/spending/prices.js";
import { confinable, systemProgram } from "../sandbox/confinement/system.js";
import type { DrivenRun } from "../store/runner/driven-runs.js";
import { ModelDriver } from "./driver.js";
import { chosenRoute } from "./evaluations/earned.js";
import { type DriveParts, drive } from "./model/drive.js";
import { RunOver } from "./model/endings.js";
import { RunReleased } from "./model/lease.js";
import { openDrivenRun, type Task } from "./model/opening.js";
import { type RunStatus, runStatusOf } from "./model/status.js";

import { askerOn } from "./models.js";
import type { OpenEndpoints } from "./programs/endpoints.js";

export type { RunEvent } from "./model/agent-loop.js";
export { takeDrivenRun } from "./model/lease.js";
export type { RunStatus, Task };

/** How one process follows a run that it drives. */
export type RunCallbacks = Pick<DriveParts, "signal" | "leaving" | "tell" | "wait" | "onFailure"> & {
  readonly openEndpoints: OpenEndpoints;
};

/** The reason with which to abort a run's signal, so that the run ends. */
export function interruption(): Error {
  return new RunOver("interrupted", "it was interrupted");
}

/** The reason with which to abort a run's signal, so that another process can go on with it. */
export function leaving(): Error {
  return new RunReleased();
}

/** Opens a project's service for one command. */
export async function withService<T>(
  machine: Machine,
  config: string,
  log: (line: string) => void,
  work: (service: Service) => Promise<T>,
): Promise<T> {
  const project = loadProject(config, machine);
  const ledger = await ledgerOf(machine, project);
  const service = new Service({ machine, config: project.file, ledger, log, onAsk: () => {} });
  try {
    return await work(service);
  } finally {
    await service.close();
  }
}

/** Starts a run, which this process then holds. What could not work is refused before anything is recorded. */
export async function startDrivenRun(service: Service, agent: string, task: Task): Promise<DrivenRun> {
  const { ledger } = service;
  const policy = service.policyOf(agent)();
  if (task.calls) return openDrivenRun(ledger, policy, { ...task, route: undefined }, Date.now());
  if (policy.agent.grant.program) {
    checkProgramTask(policy, task);
    return openDrivenRun(ledger, policy, { ...task, program: true }, Date.now());
  }
  const { project } = policy;
  const earlier = task.session === undefined ? undefined : await ledger.drivenRuns.lastOf(task.session);
  const route = chosenRoute(project, task.route ?? earlier?.state.route);
  await checkRunnable(policy, [route, project.settings.agent.reviewer ?? route]);
  return openDrivenRun(ledger, policy, { ...task, route }, Date.now());
}

function checkProgramTask({ agent }: Policy, { route, attachments = [] }: Task): void {
  if (agent.declaration.command === undefined)
    throw mistake(
      agent.source,
      ["kind"],
      "is program, and there is no command",
      "Add one, such as command: [python3, agent.py].",
    );
  if (route !== undefined || attachments.length > 0) {
    const hint = "It names a route in each request to a model, and reads its goal on standard input.";
    throw new MastboundError("bad_input", "a program takes no route and no attachment", hint);
  }
  confinable(process);
  systemProgram("bwrap");
}

/** Throws unless each route has its key and a price, and the agent has a budget to call it with. */
export async function checkRunnable(
  { project, agent: { grant } }: Policy,
  routes: readonly string[],
): Promise<void> {
  const { agent, budget } = grant;
  for (const name of routes) {
    const { input, output } = (await tariffOf(routeOf(project, name), Date.now()))(0);
    if (budget.tokens === 0) {
      const hint = "Add `tokens: 200000` or so to its budget, and `money: 0.50` for a priced model.";
      throw new MastboundError("bad_config", `${agent} has no tokens, so it may call no model`, hint);
    }
    if (budget.money === 0 && input + output > 0) {
      const hint = "Add the most that one run may cost to its budget, such as `money: 0.50`.";
      throw new MastboundError("bad_config", `${agent} has no money, and the route ${name} is priced`, hint);
    }
  }
}

/** Drives a run that this process holds, until it ends or is released. */
export async function driveOn(service: Service, held: DrivenRun, following: RunCallbacks): Promise<void> {
  const { ledger } = service;
  const { route } = held.state;
  const run = await runNamed(ledger, held.run);
  const policy = () => service.policyOf(run.agent)();
  const driver = new ModelDriver(ledger, policy, route);
  const caller = {
    starter: run.terms.starter,
    run,
    // A script has no model, and nor has a program until it asks one.
    get driver() {
      return driver.routes.size > 0 ? driver : undefined;
    },
  };
  await drive(held, {
    ...following,
    signal: AbortSignal.any([following.signal, driver.failed]),
    ledger,
    clock: Date.now,
    policy,
    ask: route === undefined ? undefined : askerOn(route),
    program: held.state.program
      ? async (guard, runContext) =>
          (await import("./programs/run.js")).runProgram(service, run, guard, runContext, {
            routes: driver.routes,
            openEndpoints: following.openEndpoints,
          })
      : undefined,
    guard: () => service.newGuard(run.agent, caller),
    // A run that is taken up again has had its plan, or its planner's failure, recorded.
    prepare: (guard, signal) =>
      planRun(run.records === 1 ? policy().agent.grant.planner : undefined, run, run.terms.goal, {
        ledger,
        guard: () => guard,
        log: service.log,
        signal,
      }),
    vouch: () => vouchFor(service, run.terms.starter),
  });
}

/** Returns a driven run's current status. */
export function standing({ ledger }: Pick<Service, "ledger">, run: string): Promise<RunStatus> {
  return runStatusOf(ledger, run, Date.now());
}

/**
 * Throws if a run's principal may no longer drive it. It is checked at every step, since a run outlives its
 * request.
 */
async function vouchFor({ ledger, machine, config }: Service, starter: Principal): Promise<void> {
  const { name, role, credential } = starter;
  const token = credential && (await ledger.people.credential("id", credential.id));
  // A token's own user has the role of the token's person.
  const holder = token && isOwner(starter) ? token.person : idOf(starter);
  const person = await identitiesOf(ledger, machine, config).directory.present(holder);
  if (person === undefined || !may(person, { kind: "act as", role }))
    throw new RunOver("stopped", `${name}, who started it, no longer has the role ${role}`);
  if (credential && !(token && isGood(token, Date.now())))
    throw new RunOver("stopped", "the token that started it was revoked or has expired");
}
