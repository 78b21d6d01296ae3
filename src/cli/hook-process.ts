import { restorePersonal } from "../config/given.js";
import { HOOK_SECONDS } from "../config/hooked-clients.js";
import { machineOf } from "../config/machine.js";
import { MastboundError, messageOf } from "../core/base/errors.js";
import { CONFIG_NAME } from "../core/installation.js";
import { HOOKED_CLIENTS } from "../doors/hooks/clients.js";
import { answerHook } from "../doors/hooks/hook.js";
import { hintFor, LAST_RESORT } from "../platform/hints.js";
import { readJsonInput } from "./input.js";
import { printError, printLines, visibleJson } from "./output.js";

/** The exit code that every client treats as a block, with the reason on standard error. */
const BLOCK = 2;

/** The size limit of a hook's input, which may hold an image. The guard has a lower limit for calls. */
const PAYLOAD_BYTES = 64 * 1024 * 1024;

/** The fraction of its timeout for which a hook may hold a call. */
const HOLDING = 0.8;

/** The options of `hook`. */
export interface HookOptions {
  readonly agent?: string;
  readonly config?: string;
  readonly typed?: boolean;
  readonly confine?: boolean;
  readonly timeout?: string;
}

/** Answers the payload on standard input. Any error or timeout blocks the call. */
export async function runHook(name: string | undefined, options: HookOptions): Promise<void> {
  process.on("uncaughtException", block);
  try {
    const { agent, config = CONFIG_NAME, typed = false, confine, timeout = HOOK_SECONDS } = options;
    const client = HOOKED_CLIENTS.find((known) => known === name);
    const time = Number(timeout) * 1000;
    if (client === undefined || agent === undefined || !(time > 0 && time <= 3_600_000)) {
      const hint = `Run: mastbound hook ${HOOKED_CLIENTS.join("|")} --agent NAME [--timeout 1..3600]`;
      throw new MastboundError("bad_input", "the hook's command is incomplete", hint);
    }
    const late = new MastboundError("over_limit", `there was no answer in ${timeout}s`, LAST_RESORT);
    const deadline = setTimeout(block, time, late);
    const signal = AbortSignal.timeout(Math.floor(time * HOLDING));
    const log = (line: string) => printLines([`mastbound: ${line}`], process.stderr);
    restorePersonal(process.env, config);
    const hook = { machine: machineOf(process.env), client, config, agent, typed, confine, signal, log };
    const answer = await answerHook(hook, await readJsonInput(undefined, PAYLOAD_BYTES));
    if (answer !== undefined) process.stdout.write(`${visibleJson(answer)}\n`);
    clearTimeout(deadline);
  } catch (error) {
    block(error);
  }
}

function block(error: unknown): never {
  printError(`Mastbound's hook blocks this, because ${messageOf(error)}`, hintFor(error));
  process.exit(BLOCK);
}
