import type { Machine } from "../../config/machine.js";
import { followPolicy } from "../../config/policy.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Reply } from "../../core/call/guard.js";
import { claimedRun } from "../../core/sessions/joining.js";
import { ownerOf } from "../../core/sessions/sessions.js";
import { commandSuffixOf, noticeOf } from "../../host/asking.js";
import type { Caller } from "../../host/guard.js";
import { newGuard } from "../../host/guard.js";
import { localAdmin } from "../../host/ledger.js";
import { leaveOnDesktop } from "../../oversight/notifications/desktop.js";
import type { Scan } from "../../sandbox/scan/scan.js";
import type { Ledger } from "../../store/ledger.js";
import { checkedArguments } from "../../tools/descriptor.js";
import { SHELL_TOOLS } from "../../tools/shell/descriptor.js";
import { type CommandListener, prepareShell } from "../../tools/shell/shell.js";
import { checkedIn } from "../hooks/cache.js";
import type { KeptLedgers } from "../hooks/kept-ledgers.js";
import { type Routing, routedDigest } from "../hooks/routing.js";
import { ShellFolder } from "../hooks/shell-folder.js";
import { joinedGuard } from "../mcp/joined.js";

/** One command for the `shell` capability. */
export interface Execution {
  readonly machine: Machine;
  readonly config: string;
  readonly agent: string;
  readonly args: { readonly command: string; readonly cwd: string; readonly network?: true };
  /** Given if a hook announced this exact command. `cd` is as the command line has it. */
  readonly hooked?: Omit<Routing, "cd"> & { readonly cd?: string };
  readonly listener: CommandListener;
  readonly ledgers: KeptLedgers;
  readonly scan: Scan;
  readonly signal: AbortSignal;
  /** Notified of an approval that it waits for, with what a command needs to find the ledger. */
  readonly onAsk: (approval: string, commandSuffix: string) => void;
  readonly onFailure: (error: unknown) => void;
}

/** Runs a command through the guard: in its conversation's run if that is known, or else in the standing session. */
export async function execute(execution: Execution): Promise<{ reply: Reply; commandSuffix: string }> {
  const { hooked, signal, onFailure } = execution;
  let folder: ShellFolder | undefined;
  const listener: CommandListener = {
    ...execution.listener,
    ended(ending) {
      const { cwd } = ending;
      if (cwd === undefined || folder === undefined || hooked?.cd !== "lasts")
        return execution.listener.ended(ending);
      folder.moveTo(cwd || execution.args.cwd);
      const reset = cwd ? [] : [`the next command starts in ${execution.args.cwd}`];
      execution.listener.ended({ ...ending, notes: [...ending.notes, ...reset] });
    },
  };
  const machine = { ...execution.machine, checked: checkedIn(execution.machine.home) };
  const current = followPolicy(execution.config, execution.agent, machine);
  const policy = current();
  const commandSuffix = commandSuffixOf(policy.project);
  const guardOf = (ledger: Ledger, caller: Caller) =>
    newGuard({
      ledger,
      policy: current,
      builtIns: async (_, given, context) =>
        prepareShell(checkedArguments(SHELL_TOOLS.shell.schema, given), context, listener),
      scan: execution.scan,
      caller,
      home: machine.home,
      onAsk(waiting) {
        execution.onAsk(waiting.approval, commandSuffix);
        if (policy.project.settings.approvals.notify) leaveOnDesktop(...noticeOf(policy, waiting));
      },
      onFailure,
    });
  return execution.ledgers.use(machine, policy.project, async (ledger) => {
    const starter = localAdmin(machine, "connection");
    const owner = ownerOf(policy, starter.name);
    const run =
      hooked === undefined
        ? undefined
        : await claimedRun(
            ledger,
            owner,
            hooked.call,
            routedDigest(execution.args.command, hooked.background),
          );
    if (hooked !== undefined && run === undefined) {
      const message = "no hook announced this command, or it has already run";
      throw new MastboundError(
        "not_allowed",
        message,
        "Send the command itself, and not its rewritten form.",
      );
    }
    folder = run && hooked?.cd ? new ShellFolder(machine.home, run.session, execution.args.cwd) : undefined;
    const args = { ...execution.args, cwd: folder?.current() ?? execution.args.cwd };
    const guard = guardOf(ledger, run ? { starter: run.terms.starter, run } : { starter });
    const calls = run ? guard : await joinedGuard({ ledger, owner, bare: guard, onFailure }, undefined);
    const reply = await calls.call(
      { kind: "capability", name: "shell", args },
      { hold: true, onOneMachine: true, signal },
    );
    return { reply, commandSuffix };
  });
}
