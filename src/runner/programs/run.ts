// Runs an agent that is a program: starts its sandbox and socket, and monitors both.

import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setInterval as every } from "node:timers/promises";
import { limitsOf } from "../../config/program.js";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { Revalidator, type RunSnapshot, snapshotOf } from "../../core/call/revalidator.js";
import type { Run } from "../../core/chain/rows.js";
import type { Step } from "../../core/files/undo-log.js";
import { noteChanges } from "../../core/files/undoable.js";
import { WorkspaceLock } from "../../core/files/workspace-lock.js";
import { ACCESSES, workspaceAccess } from "../../core/gate/grant.js";
import { flagReason, PAUSED } from "../../core/gate/reasons.js";
import { filesInUse } from "../../core/resolve/resolve.js";
import type { Guard } from "../../host/guard.js";
import type { Service } from "../../host/service.js";
import { lazyUndoLog } from "../../host/undo-log.js";
import type { Confined, Confinement, ProgramExit } from "../../sandbox/confinement/confinement.js";
import { SOCKET_ORIGIN } from "../../sandbox/confinement/launch.js";
import { startConfined } from "../../sandbox/confinement/sandbox.js";
import { PROXY_VARIABLES, serveProxy } from "../../sandbox/network/proxy.js";
import type { ProgramContext } from "../model/drive.js";
import { checkBudget, RunOver } from "../model/endings.js";
import { WatchedCalls } from "./calls.js";
import { gatedConnections } from "./connections.js";
import { checkEarnedWriting, narrowedToEarned } from "./earned.js";
import type { Endpoints, OpenEndpoints } from "./endpoints.js";

const POLL = 100;

/** The variables for a program. SDK clients need some key to start; the real one is added outside the sandbox. */
const SOCKET_VARIABLES = {
  ...PROXY_VARIABLES,
  MASTBOUND_MCP_URL: `${SOCKET_ORIGIN}/mcp`,
  OPENAI_BASE_URL: `${SOCKET_ORIGIN}/v1`,
  OPENAI_API_KEY: "unused",
  ANTHROPIC_BASE_URL: SOCKET_ORIGIN,
  ANTHROPIC_API_KEY: "unused",
};

/** Runs a run's program to its end. What it prints is the answer. Any other end is thrown as a `RunOver`. Each route that it asks is added to `routes`. */
export async function runProgram(
  service: Service,
  run: Run,
  guard: Guard,
  runContext: ProgramContext,
  { routes, openEndpoints }: { readonly routes: Set<string>; readonly openEndpoints: OpenEndpoints },
): Promise<void> {
  const lines = runContext.lease.linesOf(undefined);
  if (lines.some(({ kind }) => kind === "began"))
    throw new RunOver("cut_off", "its process stopped while the program ran, which is not run again");
  const { secrets } = service.policyOf(run.agent)().project;
  const parts = { ledger: service.ledger, guard, run, clock: Date.now };
  const snapshot = await narrowedToEarned(service, run, await snapshotOf(parts));
  const confinement = confinementOf(service, run, snapshot);
  if (snapshot.state.flag && snapshot.access !== workspaceAccess(snapshot.grants))
    service.log(`The program may only read the workspace, because ${flagReason(snapshot.state.flag)}.`);
  const { project, agent } = service.policyOf(run.agent)();
  const until = Date.now() + confinement.limits.time;
  const given = { access: snapshot.access, workspace: project.workspace, files: agent.files, until };
  const revalidator = new Revalidator(parts, given);
  const check = async () => {
    checkSnapshot(await revalidator.look(), snapshot);
    if (snapshot.access === "write") await checkEarnedWriting(service, run, routes);
  };
  const onModel = async (route: string) => {
    routes.add(route);
    if (snapshot.access === "write") await checkEarnedWriting(service, run, [route]);
  };
  const command = { kind: "call", name: "program", args: { command: confinement.command } } as const;

  const undo = lazyUndoLog(service.machine.home, service.ledger);
  const step: Step = {
    run: run.id,
    call: "program",
    project: project.file,
    agent: run.agent,
    workspace: confinement.writable,
    scope: "workspace",
    marked: true,
  };

  let ending: ProgramExit | undefined;
  let started = false;
  try {
    await check();
    if (snapshot.access === "write")
      await undo.begin(step).catch((cause) => Promise.reject(notStarted(cause)));
    await runContext.lease.add([command, { kind: "began" }], secrets);
    const lock = new WorkspaceLock(service.machine.home, {
      workspace: confinement.writable,
      session: run.session,
    });
    const { outcome, stdout, stderr } = await lock.command(async (onSandbox) => {
      const program = await startConfined(confinement).catch((cause) => Promise.reject(notStarted(cause)));
      started = true;
      onSandbox?.(program.suspend);
      program.stdin.end(lines.find((line) => line.kind === "goal")?.text);
      const tell = (said: string) =>
        runContext.tell?.({ kind: "text", text: said, agent: run.agent, depth: 0 });
      const [stdout, stderr] = [told(program.stdout, tell), told(program.stderr, tell)];
      const attending = { service, run, guard, revalidator, runContext, check, onModel, openEndpoints };
      return { outcome: await attend(program, attending), stdout, stderr };
    });
    ending = outcome.ending;
    const over = outcome.over ?? overOf(ending);
    const result = { kind: "result", text: await stderr, error: over !== undefined } as const;
    await runContext.lease.add([result, { kind: "said", text: (await stdout).replace(/\n$/, "") }], secrets);
    for (const { from, to } of ending.setAside)
      service.log(`${from} is a protected name, so it is now ${to}`);
    if (over !== undefined) throw over;
  } finally {
    const onFailure = (error: unknown) => service.log(messageOf(error));
    if (snapshot.access === "write") await noteChanges({ ...parts, undo, onFailure }, run.id, [step.call]);
    // Without an ending nobody knows what it changed, and the marks stay on all that changed in its time.
    if (ending !== undefined || !started) await revalidator.leaveMarks(ending?.changed ?? (() => []));
  }
}

interface ProgramParts {
  readonly service: Service;
  readonly run: Run;
  readonly guard: Guard;
  readonly revalidator: Revalidator;
  readonly runContext: ProgramContext;
  readonly check: () => Promise<void>;
  readonly onModel: (route: string) => Promise<void>;
  readonly openEndpoints: OpenEndpoints;
}

/** Serves a program's socket until it has ended, and stops it as soon as its run may not go on. */
async function attend(
  program: Confined,
  { service, run, guard, revalidator, runContext, check, onModel, openEndpoints }: ProgramParts,
): Promise<{ ending: ProgramExit; over?: unknown }> {
  let over: unknown;
  const ended = new AbortController();
  const stop = (why: unknown) => {
    if (!ended.signal.aborted) over ??= why;
    program.stop();
  };
  const calls = new WatchedCalls({
    guard,
    revalidator,
    runContext,
    agent: run.agent,
    onModel,
    stop,
    ended: ended.signal,
  });
  let routes: Promise<Endpoints> | undefined;
  const closeSocket =
    program.socket &&
    serveProxy(program.socket, {
      admit: gatedConnections(calls, revalidator, (host, reason) =>
        service.log(`The connection to ${host} was closed: ${reason}`),
      ),
      own(request, response) {
        routes ??= openEndpoints(service, run, calls);
        routes.then(({ listener }) => listener(request, response)).catch(stop);
      },
    });
  const watch = async () => {
    for await (const _ of every(POLL, undefined, { signal: ended.signal })) {
      runContext.signal.throwIfAborted();
      await check();
    }
  };
  const watching = watch().catch(stop);
  try {
    return { ending: await program.ended, over };
  } finally {
    ended.abort();
    await Promise.all([closeSocket?.(), routes?.then(({ close }) => close()), watching]);
    await calls.settled();
  }
}

function confinementOf(
  service: Service,
  run: Run,
  { access, grants }: RunSnapshot,
): Confinement & { limits: { time: number } } {
  const policy = service.policyOf(run.agent)();
  const { folder, workspace } = policy.project;
  const { command = [], env, approvals } = policy.agent.declaration;
  // Its budget stands still while a call waits for a person, and it runs on. This bounds that too.
  const time = Math.min(...grants.map(({ budget }) => budget.duration)) + approvals.expires;
  return {
    command,
    cwd: resolve(folder),
    writable: access === "write" ? workspace : [],
    readable: [...(access === "read" ? workspace : []), ...policy.agent.files],
    home: service.machine.home,
    // The config may hold a literal key.
    hidden: [policy.project.file],
    inUse: filesInUse(policy),
    env: { ...SOCKET_VARIABLES, ...env },
    limits: { ...limitsOf(policy.agent.declaration), time },
    socket: true,
  };
}

function checkSnapshot({ grants, state, access }: RunSnapshot, first: RunSnapshot): void {
  if (state.paused) throw new RunOver("paused", PAUSED);
  checkBudget(grants, state.spent);
  const moved = first.grants[0].workspace.some((folder) => !grants[0].workspace.includes(folder));
  if (ACCESSES.indexOf(access) < ACCESSES.indexOf(first.access) || (moved && access !== "none"))
    throw new RunOver(
      "stopped",
      `it may no longer ${first.access} the workspace${state.flag ? `: ${flagReason(state.flag)}` : ""}`,
    );
}

function overOf({ status, stopped }: ProgramExit): RunOver | undefined {
  if (stopped === "time") return new RunOver("duration", "the program ran out of time");
  if (stopped) return new RunOver("program_failed", `the program went past its limit on ${stopped}`);
  return status === 0 ? undefined : new RunOver("program_failed", `the program ended with status ${status}`);
}

function notStarted(cause: unknown): unknown {
  return cause instanceof MastboundError ? new RunOver("failed", `${cause.message}. ${cause.hint}`) : cause;
}

function told(stream: Readable, tell: (said: string) => void): Promise<string> {
  return text(
    (async function* () {
      for await (const said of stream.setEncoding("utf8")) {
        tell(said);
        yield said;
      }
    })(),
  );
}
