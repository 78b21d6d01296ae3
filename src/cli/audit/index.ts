import type { Command } from "commander";
import { checkpointOf, trustedCheckpoint } from "../../audit/checkpoints.js";
import { pruneLedger } from "../../audit/pruning.js";
import { runNamed } from "../../audit/runs.js";
import { auditLedger } from "../../audit/verify.js";
import type { Run } from "../../core/chain/rows.js";
import { withLedger } from "../../host/ledger.js";
import { historyRecord } from "../../store/history.js";
import type { Ledger } from "../../store/ledger.js";
import { lengthOfTime } from "../duration.js";
import { readJsonInput } from "../input.js";
import { answerNo, type CommonOptions, positiveInteger, subcommand, thisMachine } from "../options.js";
import { print, printAs, timeOf, visibleJson } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";
import { auditLines, faultLines, historyLines } from "./audit-text.js";
import { remainsLines } from "./erased-text.js";

/** The size limit of a checkpoint file: enough for more than two million runs. */
const CHECKPOINT_BYTES = 256 * 1024 * 1024;

interface PruneOptions extends CommonOptions {
  readonly olderThan: number;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly trustClock?: boolean;
}

/** Adds `audit`. */
export function register(program: Command): void {
  const audit = program
    .command("audit")
    .description("check the ledger's records, export them, or prune them");

  subcommand(audit, "verify", "check every run's hash chain; exit 1 if a record was changed or removed")
    .option("--checkpoint <file>", "also check that every run in this checkpoint is still there")
    .action((options: CommonOptions & { checkpoint?: string }) =>
      withLedger(
        thisMachine(),
        options.config,
        async (ledger) => {
          const checkpoint =
            options.checkpoint === undefined
              ? undefined
              : trustedCheckpoint(ledger, await readJsonInput(options.checkpoint, CHECKPOINT_BYTES));
          const found = await auditLedger(ledger, checkpoint);
          if (!found.ok) answerNo();
          const since =
            checkpoint && found.ok ? [`Every run of ${timeOf(checkpoint.at)} is there, or was pruned.`] : [];
          printAs(options.json, found, () => [...auditLines(found), ...since]);
        },
        "fail",
      ),
    );

  subcommand(audit, "checkpoint", "print a signed list of every run, as JSON, to keep somewhere else").action(
    (options: CommonOptions) =>
      withLedger(
        thisMachine(),
        options.config,
        async (ledger) => {
          print(visibleJson(await checkpointOf(ledger, Date.now())));
        },
        "fail",
      ),
  );

  subcommand(
    audit,
    "prune",
    "remove old runs and sessions for good; exit 1 if one was kept because its chain is broken",
  )
    .requiredOption(
      "--older-than <duration>",
      "how long ago a run must have been active, such as 90d",
      lengthOfTime,
    )
    .option("--dry-run", "count them, and remove nothing")
    .option(
      "--trust-clock",
      "take the clock as right, though it has jumped ahead or the machine has been off",
    )
    .option("--yes", "do not ask")
    .action(prune);

  subcommand(
    audit,
    "history",
    "list who changed a pause, flag, case, person, token, tripwire or pin, the newest first",
  )
    .option("--limit <count>", "at most this many", positiveInteger, 50)
    .action((options: CommonOptions & { limit: number }) =>
      withLedger(thisMachine(), options.config, async ({ history }) => {
        printAs(options.json, await history.latest(options.limit), historyLines);
      }),
    );

  subcommand(audit, "export", "print the history, and then every record, as one JSON object a line")
    .option("--run <run>", "only this run's records")
    .action((options: CommonOptions & { run?: string }) =>
      withLedger(
        thisMachine(),
        options.config,
        async (ledger, project) => {
          const only = options.run ? await runNamed(ledger, options.run, project) : undefined;
          for await (const record of exported(ledger, only)) {
            // Waiting for each write keeps memory flat behind a slow reader.
            if (await new Promise((resolve) => process.stdout.write(`${visibleJson(record)}\n`, resolve)))
              return;
          }
        },
        "fail",
      ),
    );
}

async function* exported(ledger: Ledger, only: Run | undefined): AsyncGenerator<object> {
  if (!only) for await (const row of ledger.history.chain()) yield historyRecord(row);
  for await (const run of only ? [only] : ledger.runs()) {
    for await (const { record, hash } of ledger.records(run.id)) yield { ...record, hash };
  }
}

function prune({ config, json, olderThan, dryRun, yes, trustClock }: PruneOptions): Promise<void> {
  const machine = thisMachine();
  return withLedger(
    machine,
    config,
    async (ledger) => {
      const now = Date.now();
      if (trustClock) await ledger.clock.believe();
      const sure = await ledger.clock.surely(now);
      const pruning = { before: sure - olderThan, by: machine.user, now };
      if (!dryRun && !yes) {
        requireTerminal("pruning", "Run it in a terminal, or add --yes.");
        const { runs, sessions } = await pruneLedger(ledger, { ...pruning, dryRun: true });
        if (
          runs + sessions > 0 &&
          !(await confirm(
            `Runs to remove, of every project in this ledger: ${runs}. Sessions: ${sessions}. Remove them for good?`,
          ))
        )
          return answerNo();
      }
      const pruned = await pruneLedger(ledger, { ...pruning, dryRun });
      if (pruned.broken.length > 0) answerNo();
      const compacted =
        dryRun || pruned.runs + pruned.sessions === 0 || (await ledger.erasure.compactIfQuick());
      printAs(json, { ...pruned, compacted }, ({ runs, records, sessions, broken }) => [
        ...faultLines(broken).map((line) => `Kept ${line}`),
        `${dryRun ? "Would remove" : "Removed"} what is older than ${timeOf(pruning.before)}. Runs: ${runs}. Records: ${records}. Sessions: ${sessions}.`,
        ...remainsLines(compacted),
        ...(sure < now
          ? [
              `That is counted from ${timeOf(sure)}, since the clock has jumped or the machine has been off. If ${timeOf(now)} is right, add --trust-clock.`,
            ]
          : []),
      ]);
    },
    "fail",
  );
}
