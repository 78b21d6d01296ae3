import { type Command, Option } from "commander";
import { runNamed } from "../../audit/runs.js";
import { MastboundError } from "../../core/base/errors.js";
import { MESSAGE_BYTES } from "../../core/base/limits.js";
import { localAdmin, withLedger } from "../../host/ledger.js";
import { remainsLines } from "../audit/erased-text.js";
import { readStandardInput } from "../input.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, printLines } from "../output.js";
import { hasTerminal } from "../terminal.js";

interface RunOptions extends CommonOptions {
  readonly route?: string;
  readonly calls?: string;
  readonly attach?: readonly string[];
  readonly session?: string;
  readonly fork?: string;
  readonly typed?: boolean;
  readonly wait?: boolean;
}

const log = (line: string) => printLines([line], process.stderr);

/** Adds `agent run`, `agent resume` and `agent transcript`. The model's libraries load only when one is used. */
export function registerRunning(group: Command): void {
  const waits = (command: Command) =>
    command
      .option("--wait", "stay while a call waits for a person (the default on a terminal)")
      .option("--no-wait", "exit 1 when a call waits, and leave the run suspended");

  waits(
    subcommand(
      group,
      "run <agent> [goal]",
      "run an agent on a model, or its program; exit 1 if it gives no answer",
    ),
  )
    .option("--route <route>", "the model, if there are several")
    .option(
      "--attach <file>",
      "give it a text file, as untrusted and private",
      (file, files: string[] = []) => [...files, file],
    )
    .option("--session <id>", "go on in this chat")
    .addOption(new Option("--fork <id>", "branch off this chat, with its marks").conflicts("session"))
    .option("--typed", "say that a person wrote the goal, where there is no terminal to show it")
    .addOption(new Option("--calls <file>", "make these calls, with no model").conflicts("route"))
    .action(run);

  waits(subcommand(group, "resume <run>", "go on with a suspended run, or the `last`")).action(resume);

  subcommand(group, "transcript <run>", "show what was said in a run, or the `last`")
    .option("--delete", "delete its chat's transcripts; what is recorded of any run stays")
    .action(transcript);
}

async function run(agent: string, given: string | undefined, options: RunOptions): Promise<void> {
  const { startDrivenRun, withService } = await import("../../runner/runner.js");
  const { attachmentFrom, scriptFrom } = await import("../../runner/inputs.js");
  const { follow } = await import("./run-follower.js");
  const machine = thisMachine();
  const calls = options.calls === undefined ? undefined : scriptFrom(options.calls);
  const piped = given === "-" && !process.stdin.isTTY;
  const text = (piped ? await readStandardInput(MESSAGE_BYTES) : given === "-" ? "" : (given ?? "")).trim();
  await withService(machine, configOf(options), log, async (service) => {
    if (text === "" && calls === undefined && !service.policyOf(agent)().agent.grant.program)
      throw new MastboundError(
        "bad_input",
        "there is no goal",
        "Give one in quotes, or pipe it in and give -.",
      );
    const attachments = await Promise.all(
      (options.attach ?? []).map((file) => attachmentFrom(service.ledger, file)),
    );
    const held = await startDrivenRun(service, agent, {
      starter: localAdmin(machine, hasTerminal() ? "person" : "token"),
      goal: text === "" ? undefined : { text, typed: options.typed ?? hasTerminal() },
      route: options.route,
      calls,
      attachments,
      session: options.fork ?? options.session,
      fork: options.fork !== undefined,
    });
    await follow(service, held, options);
  });
}

async function resume(id: string, options: RunOptions): Promise<void> {
  const { standing, takeDrivenRun, withService } = await import("../../runner/runner.js");
  const { follow } = await import("./run-follower.js");
  await withService(thisMachine(), configOf(options), log, async (service) => {
    const found = await runNamed(service.ledger, id, service.config);
    if (found.project !== service.config)
      throw new MastboundError(
        "not_found",
        `${found.id} is a run of ${found.project}`,
        "Name that with --config.",
      );
    const held = await takeDrivenRun(service.ledger, found.id, Date.now());
    if (held) return follow(service, held, options);
    const now = await standing(service, found.id);
    printAs(options.json, now, ({ status, reason }) => [
      status === "ended"
        ? `${found.id} has ended: ${reason}. See \`mastbound agent transcript ${found.id}\`.`
        : `Another process has ${found.id}. If that one has died, the run is free within 30 seconds.`,
    ]);
    answerNo();
  });
}

async function transcript(id: string, options: CommonOptions & { delete?: boolean }): Promise<void> {
  const { forgetChat, transcriptOf } = await import("../../runner/transcripts.js");
  const { transcriptLines } = await import("./run-text.js");
  await withLedger(thisMachine(), options.config, async (ledger, project) => {
    const found = await runNamed(ledger, id, project);
    if (!options.delete)
      return printAs(options.json, await transcriptOf(ledger, found.id, { isAdmin: true }), transcriptLines);
    const { deleted, compacted } = await forgetChat(ledger, found.session, thisMachine().user);
    printAs(options.json, { session: found.session, deleted, compacted }, () => [
      `Deleted the transcripts of ${deleted} ${deleted === 1 ? "run" : "runs"} in ${found.session}.`,
      ...remainsLines(compacted),
    ]);
  });
}
