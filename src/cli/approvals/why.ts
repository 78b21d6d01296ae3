import type { Command } from "commander";
import { revealInvisible } from "../../core/fence/invisible.js";
import { withLedger } from "../../host/ledger.js";
import { findDecision } from "../../host/why/find.js";
import { explain, whySections } from "../../host/why/why.js";
import { type CommonOptions, subcommand, thisMachine } from "../options.js";
import { keepingIndent, printAs, sectionLines, timeOf } from "../output.js";

const FATES = { ask: "asked", would_ask: "would have asked", refuse: "was refused", allow: "was allowed" };

/** Adds `why`. */
export function register(program: Command): void {
  subcommand(
    program,
    "why [id]",
    "explain an ask or a refusal, and what would stop it: of an approval, a run, RUN:NUMBER, or the `last` (default)",
  ).action((id: string | undefined, options: CommonOptions) => {
    const machine = thisMachine();
    return withLedger(machine, options.config, async (ledger, project) => {
      const found = await findDecision(ledger, id ?? "last", project);
      printAs(options.json, await explain(ledger, machine, found), (why) => [
        `${why.agent}'s call ${FATES[why.verdict]} at ${timeOf(why.at)}  (${why.approval ?? `${why.run}:${why.seq}`})`,
        ...sectionLines(whySections(why)).map((line) => keepingIndent(line, revealInvisible)),
      ]);
    });
  });
}
