import { existsSync } from "node:fs";
import type { Command } from "commander";
import { receiptOf, verifyReceipt } from "../../audit/receipts.js";
import { runNamed } from "../../audit/runs.js";
import { ensureHome } from "../../config/machine.js";
import { withLedger } from "../../host/ledger.js";
import { keyFile, signerOf } from "../../store/signing.js";
import { readJsonInput } from "../input.js";
import { answerNo, type CommonOptions, thisMachine } from "../options.js";
import { printAs } from "../output.js";
import { receiptLines } from "./receipt-text.js";

/** The size limit of a receipt file. A run of a million calls has a long one. */
const RECEIPT_BYTES = 256 * 1024 * 1024;

/** Adds `receipt`. */
export function register(program: Command): void {
  const receipt = program.command("receipt").description("show a run's signed receipt, or verify one");

  receipt
    .command("show <run>", { isDefault: true })
    .description("show the receipt of a run, or of the `last`; the word `show` may be left out")
    .option("--config <file>", "the config file (default: mastbound.yaml in this folder)")
    .option("--json", "print the signed form, which `receipt verify` checks")
    .action((id: string, options: CommonOptions) =>
      withLedger(thisMachine(), options.config, async (ledger, project) => {
        const run = await runNamed(ledger, id, project);
        printAs(options.json, await receiptOf(ledger, run), receiptLines);
      }),
    );

  receipt
    .command("verify [file]")
    .description("check a signed receipt, from a file or standard input, with no ledger and no network")
    .option("--key <key>", "the signer's public key, from `receipt key` (default: this machine's)")
    .option("--json", "print JSON")
    .action(async (file: string | undefined, options: CommonOptions & { key?: string }) => {
      const { home } = thisMachine();
      const trusted = options.key ?? (existsSync(keyFile(home)) ? signerOf(home).publicKey : undefined);
      const verdict = verifyReceipt(await readJsonInput(file, RECEIPT_BYTES), trusted);
      if (!verdict.ok) answerNo();
      printAs(options.json, verdict, ({ ok, run, fault }) =>
        ok
          ? [`The receipt for run ${run} is intact, and signed by ${trusted}.`]
          : [
              `The receipt does not verify: ${fault}.`,
              "For another machine's receipt, pass its `mastbound receipt key` with --key.",
            ],
      );
    });

  receipt
    .command("key")
    .description("print the public key with which this machine's receipts are verified")
    .option("--json", "print JSON")
    .action((options: CommonOptions) => {
      const { home } = thisMachine();
      ensureHome(home);
      printAs(options.json, { key: signerOf(home).publicKey }, ({ key }) => [key]);
    });
}
