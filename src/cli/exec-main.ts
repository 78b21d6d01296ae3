// `mastbound exec`, without the other commands. The build makes one file of it, which a rewritten command also runs.
import type { Readable } from "node:stream";
import { parseArgs } from "node:util";
import { restorePersonal } from "../config/given.js";
import { machineOf } from "../config/machine.js";
import { MastboundError, messageOf } from "../core/base/errors.js";
import { visibleText } from "../core/fence/invisible.js";
import { CONFIG_NAME } from "../core/installation.js";
import { type Execution, execute } from "../doors/exec/exec.js";
import type { ResidentKey } from "../doors/exec/protocol.js";
import { type ExecCaller, offerResident, serveCommands } from "../doors/exec/resident.js";
import { answerLines, commandOf, OUTSIDE_HINT } from "../doors/exec/wording.js";
import { KeptLedgers } from "../doors/hooks/kept-ledgers.js";
import { Scan } from "../sandbox/scan/scan.js";
import { type CommandListener, NOT_LET_THROUGH } from "../tools/shell/shell.js";
import { printError, printLines } from "./output.js";

/** The exit code for "could not run", as `env` and `timeout` use it. Codes 1 and 2 belong to the command. */
const COULD_NOT_RUN = 125;

/** What a resident keeps from one command to the next. */
type Kept = Pick<Execution, "ledgers" | "scan">;

const text = { type: "string" } as const;
const flag = { type: "boolean" } as const;
const OPTIONS = {
  agent: text,
  config: text,
  network: flag,
  hooked: text,
  background: flag,
  cd: text,
  encoded: flag,
};

/** Runs this process's command, or as a resident those of others. `key` is given if it may use the state folder. */
export async function main(key?: ResidentKey): Promise<void> {
  const [args, env] = [process.argv.slice(3), { ...process.env }];
  const kept = { ledgers: new KeptLedgers(), scan: new Scan() };
  if (key && args[0] === "--resident") {
    await serveCommands(key, (caller) => exitCodeOf(caller, kept));
    await kept.ledgers.close();
    process.exit();
  }
  const stopping = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stopping.abort());
  const { stdout, stderr } = process;
  process.exitCode = await exitCodeOf({ args, stdin: () => process.stdin, stdout, stderr, stopping }, kept);
  await kept.ledgers.close();
  if (key && !args.includes("--background")) offerResident(machineOf(env).home, key, env);
}

function exitCodeOf(caller: ExecCaller, kept: Kept): Promise<number> {
  return run(caller, kept).catch((error: unknown) => {
    const hint = error instanceof MastboundError ? error.hint : "Run `mastbound exec --help`.";
    printError(messageOf(error), hint, caller.stderr);
    return COULD_NOT_RUN;
  });
}

async function run(caller: ExecCaller, kept: Kept): Promise<number> {
  const { stopping } = caller;
  const say = (...lines: readonly string[]) =>
    printLines(
      lines.map((line) => `mastbound: ${line}`),
      caller.stderr,
    );
  const { values, positionals, tokens } = parseArgs({
    args: [...caller.args],
    options: OPTIONS,
    allowPositionals: true,
    tokens: true,
  });
  const { agent = "", config = CONFIG_NAME, hooked, network, background, cd } = values;
  if (hooked !== undefined && network)
    throw new MastboundError("bad_input", "a hooked command has no network", "Leave out --network.");
  // A client may trust every line that starts as a rewritten one does, so no later word may override that start.
  if (
    hooked !== undefined &&
    tokens.filter(({ kind }) => kind === "option").length > Object.keys(values).length
  )
    throw new MastboundError("bad_input", "a hooked command repeats an option", "Give each option once.");
  restorePersonal(process.env, config);
  const stop = () => stopping.abort();
  let input: Readable | undefined;
  let status = COULD_NOT_RUN;
  let needsOutside = false;
  const listener: CommandListener = {
    started({ stdin, stdout, stderr }) {
      input = caller.stdin().on("error", () => stdin.end());
      input.pipe(stdin);
      passOn(stdout, caller.stdout, stop);
      passOn(stderr, caller.stderr, stop);
    },
    ended(ending) {
      ({ status, needsOutside } = ending);
      input?.destroy();
      say(...ending.notes);
    },
  };
  const { reply, commandSuffix } = await execute({
    machine: machineOf(process.env),
    config,
    agent,
    args: {
      command: commandOf(
        values.encoded ? positionals.map(decodeURIComponent) : positionals,
        hooked !== undefined,
      ),
      cwd: process.cwd(),
      ...(network && { network }),
    },
    hooked: hooked === undefined ? undefined : { call: hooked, background, cd },
    listener,
    ...kept,
    signal: stopping.signal,
    onAsk: (approval, suffix) =>
      say(`waiting for a person: mastbound approvals approve ${approval}${suffix}`),
    onFailure: (error) => error instanceof MastboundError || say(messageOf(error)),
  });
  if (reply.kind === "go_ahead") throw new Error("the command was left to its caller");
  if (reply.kind !== "done") {
    printLines(answerLines(reply, commandSuffix), caller.stderr);
    return reply.kind === "failed" ? COULD_NOT_RUN : NOT_LET_THROUGH;
  }
  if (reply.outcome.kind === "lost") say(reply.outcome.reason);
  const code = reply.outcome.kind === "lost" ? COULD_NOT_RUN : status;
  if (hooked !== undefined && needsOutside) say(OUTSIDE_HINT);
  return code;
}

/** A pipe gets the exact bytes. A terminal gets text that cannot move its cursor. */
export function passOn(from: Readable, to: ExecCaller["stdout"], onHangUp: () => void): void {
  to.on("error", () => {
    onHangUp();
    from.unpipe(to).resume();
  });
  if (!to.isTTY) return void from.pipe(to, { end: false });
  const decoder = new TextDecoder();
  to.on("drain", () => from.resume());
  from.on("data", (chunk: Buffer) => {
    const hasRoom = to.write(visibleText(decoder.decode(chunk, { stream: true })));
    if (!hasRoom && to.writable) from.pause();
  });
}
