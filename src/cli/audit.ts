import type { Command } from "commander";
import { withLedger } from "../app/ledger.js";
import { runNamed } from "../app/runs.js";
import { auditLedger } from "../guard/audit.js";
import { answerNo, type CommonOptions, subcommand, thisMachine } from "./options.js";
import { printAs, visibleJson } from "./output.js";

/** Adds `audit`. */
export function register(program: Command): void {
  const audit = program.command("audit").description("check the ledger's records, or export them");

  subcommand(
    audit,
    "verify",
    "check every run's hash chain; exit 1 if a record was changed or removed",
  ).action((options: CommonOptions) =>
    withLedger(thisMachine(), options.config, async (ledger) => {
      const found = await auditLedger(ledger);
      if (!found.ok) answerNo();
      printAs(options.json, found, ({ runs, records, faults }) => [
        ...faults.map(({ run, fault }) => `${run}: ${fault}`),
        `Runs: ${runs}. Records: ${records}. ${found.ok ? "Every chain is intact." : `Broken chains: ${faults.length}.`}`,
      ]);
    }),
  );

  subcommand(audit, "export", "print every record with its hash, as one JSON object a line")
    .option("--run <run>", "only this run's")
    .action((options: CommonOptions & { run?: string }) =>
      withLedger(thisMachine(), options.config, async (ledger) => {
        for await (const run of options.run ? [await runNamed(ledger, options.run)] : ledger.runs()) {
          for await (const { record, hash } of ledger.records(run.id)) {
            const line = `${visibleJson({ ...record, hash })}\n`;
            // Waiting for each write keeps memory flat behind a slow reader.
            if (await new Promise((resolve) => process.stdout.write(line, resolve))) return;
          }
        }
      }),
    );
}
