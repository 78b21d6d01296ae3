import type { Command } from "commander";
import { type ListedRun, listedRun, runFiltersSchema, searchRuns } from "../../audit/run-search.js";
import { explain } from "../../config/explain.js";
import { MastboundError } from "../../core/base/errors.js";
import { withLedger } from "../../host/ledger.js";
import { clipped } from "../../platform/clipped.js";
import { needsIndex, OUTCOMES } from "../../store/search/query.js";
import { type CommonOptions, positiveInteger, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, table, timeOf } from "../output.js";

const LONGEST_CELL = 80;

/** Adds `runs list`. */
export function registerListing(runs: Command): void {
  subcommand(runs, "list", "list or search runs, the newest first")
    .option("--search <text>", "with these words in its goal, destinations, sources, tools, agent or starter")
    .option("--destination <text>", "with a call to this address, site, path or command")
    .option("--source <text>", "that read this tool, page, file or URL")
    .option("--tool <text>", "with a call of this tool")
    .option("--agent <name>", "only this agent's")
    .option("--person <name>", "that this person started")
    .option("--outcome <outcome>", `how that call, any call or the run ended: ${OUTCOMES.join(", ")}`)
    .option("--since <time>", "that started on or after this date or time, or in the last 7d")
    .option("--until <time>", "that started by the end of this date, or before this time")
    .option("--limit <count>", "at most this many", positiveInteger, 50)
    .action(list);
}

function list(options: CommonOptions & { readonly limit: number }): Promise<void> {
  const { data: query, error } = runFiltersSchema.safeParse(options, { reportInput: true });
  if (query === undefined) {
    const { path, cause, fix } = explain(error.issues);
    throw new MastboundError("bad_input", `--${path.join()} ${cause}`, fix);
  }
  return withLedger(thisMachine(), options.config, async (ledger) => {
    if (needsIndex(query)) {
      const note = () =>
        printLines(["Indexing the runs that are new since the last search…"], process.stderr);
      const slow = setTimeout(note, 2000);
      await ledger.runIndex.catchUp({ rest: 0.25 }).finally(() => clearTimeout(slow));
    }
    const { runs } = await searchRuns(ledger, query, options.limit, listedRun);
    const rows = runs.map((run) => {
      const { id, agent, status, started_at, spent, session } = run;
      return [id, agent, status, timeOf(started_at), spent.steps, spent.tool_calls, session, didText(run)];
    });
    const head = ["RUN", "AGENT", "STATUS", "STARTED", "STEPS", "CALLS", "SESSION", "DID"];
    const none = Object.keys(query).length > 0 ? "No run matches." : "There are no runs.";
    printAs(options.json, runs, () => (rows.length === 0 ? [none] : table(head, rows)));
  });
}

function didText({ did, read }: ListedRun): string {
  const calls = did.map(
    ({ tool, to, outcome, because }) => `${[tool, to].join(" ").trim()} (${because ?? outcome})`,
  );
  const text = calls.join("; ") || (read.length > 0 ? `read ${read.join(", ")}` : "");
  return clipped(text, LONGEST_CELL);
}
