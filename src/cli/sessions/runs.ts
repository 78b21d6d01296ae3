import type { Command } from "commander";
import { destinationText } from "../../audit/receipt-wording.js";
import { runNamed, runSummary } from "../../audit/runs.js";
import { followPolicy } from "../../config/policy.js";
import { agentNames, loadProject } from "../../config/project.js";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import type { LedgerRecord } from "../../core/chain/records.js";
import { moneyText } from "../../core/gate/budget.js";
import { nextRun, ownerOf, standingSession } from "../../core/sessions/sessions.js";
import { newGuard } from "../../host/guard.js";
import { localAdmin, withLedger } from "../../host/ledger.js";
import { planRun } from "../../host/planner.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, timeOf } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";
import { registerListing } from "./list-runs.js";

/** Adds `runs`. */
export function register(program: Command): void {
  const runs = program.command("runs").description("see what each task did, and start another");

  registerListing(runs);

  subcommand(runs, "show <run>", "show every record of a run, or of the `last`").action(
    (id: string, options: CommonOptions) =>
      withLedger(thisMachine(), options.config, async (ledger, project) => {
        const run = await runNamed(ledger, id, project);
        const records: LedgerRecord[] = [];
        for await (const { record } of ledger.records(run.id)) records.push(record);
        printAs(options.json, { ...runSummary(run), records }, ({ status }) => [
          `Run ${run.id} of ${run.agent} (${status}), in session ${run.session}`,
          ...records.map(
            (record) => `${String(record.seq).padStart(4)}  ${timeOf(record.at)}  ${recordText(record)}`,
          ),
        ]);
      }),
  );

  subcommand(
    runs,
    "new",
    "end the gateway's run and start another, with a full budget and the declaration as it stands",
  )
    .option("--agent <name>", "whose run, if there are several agents")
    .option("--goal <text>", "the task in your own words, for permits that say `from: goal`")
    .action(startAnother);
}

async function startAnother(options: CommonOptions & { agent?: string; goal?: string }): Promise<void> {
  const machine = thisMachine();
  const names = agentNames(loadProject(configOf(options), machine));
  const agent = options.agent ?? (names.length === 1 ? names[0] : undefined);
  if (agent === undefined)
    throw new MastboundError(
      "bad_input",
      "which agent is meant?",
      `Add --agent with one of: ${names.join(", ")}.`,
    );
  const policy = followPolicy(configOf(options), agent, machine)();
  requireTerminal("starting a run");
  printLines(
    [`A new run of ${agent} keeps the session's marks.`, ...(options.goal ? [`Goal: ${options.goal}`] : [])],
    process.stderr,
  );
  if (!(await confirm("Start it?"))) return answerNo();
  await withLedger(
    machine,
    options.config,
    async (ledger) => {
      const session = await standingSession(ledger, ownerOf(policy, machine.user), Date.now());
      const goal = options.goal === undefined ? undefined : { text: options.goal, typed: true };
      const run = await nextRun(
        ledger,
        session.id,
        policy,
        { starter: localAdmin(machine, "connection"), goal },
        Date.now(),
      );
      const log = (line: string) => printLines([line], process.stderr);
      const caller = { starter: run.terms.starter, run };
      const parts = { ledger, policy: () => policy, caller, home: machine.home, onAsk() {} };
      const guard = () => newGuard({ ...parts, onFailure: (error) => log(messageOf(error)) });
      await planRun(policy.agent.grant.planner, run, run.terms.goal, { ledger, guard, log });
      printAs(options.json, runSummary(run), () => [`Started ${run.id}.`]);
    },
    "create",
  );
}

function recordText(record: LedgerRecord): string {
  switch (record.kind) {
    case "run_started":
      return `started  by ${record.starter.name} (${record.starter.role})`;
    case "decision": {
      const codes = record.codes.length > 0 ? ` [${record.codes.join(", ")}]` : "";
      const notes = [
        record.under && `under ${record.under}`,
        record.approval,
        record.would_ask && `would_ask [${record.would_ask.join(", ")}]`,
        record.permits.length > 0 && "by permit",
        record.steps && "as planned",
        record.verdict === "refuse" && record.reason,
      ];
      const call = `${record.op.kind === "delegate" ? "delegate:" : ""}${record.op.name}${destinationText(record.destinations)}`;
      return [`${record.verdict.padEnd(8)} ${call}${codes}`, ...notes].filter(Boolean).join("  ");
    }
    case "result":
      return `${record.error ? "error   " : "result  "} of ${record.call}: ${record.size} bytes from ${record.source}`;
    case "failure":
      return `failure  ${record.call === undefined ? (record.op?.name ?? "") : `of ${record.call}, ${record.undone ? "nothing done" : "outcome unknown"}`}: ${record.reason}`;
    case "answer":
      return `answer   ${record.answer}${record.planted ? " (planted)" : ""} to ${record.approval}, by ${record.by}`;
    case "planned":
      return `planned  ${record.failure ? `nothing: ${record.failure}` : `${record.steps.length} steps, ${record.dropped} dropped`}, by ${record.route}`;
    case "heard":
      return `heard    ${[...new Set([...record.marks.untrusted, ...record.marks.private])].join(", ")}, from outside this run's calls`;
    case "model_request":
      return `model ${record.route}: reserved ${record.held.tokens} tokens, costing ${moneyText(record.held.money)}`;
    case "model_charge": {
      const { request, charged, known } = record;
      return `charge for ${request}: ${charged.tokens} tokens, costing ${moneyText(charged.money)}${known ? "" : ", an estimate, since no final usage came"}`;
    }
    case "model_refused":
      return `refuse model ${record.route} (${record.code ?? "over_budget"}): ${record.reason}`;
    case "run_ended":
      return `ended    ${record.reason}`;
  }
}
