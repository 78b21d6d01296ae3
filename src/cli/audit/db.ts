import { resolve } from "node:path";
import type { Command } from "commander";
import { backUpLedger, copyLedger } from "../../audit/backups/copying.js";
import { holdAccess } from "../../audit/backups/restoring.js";
import { auditLedger } from "../../audit/verify.js";
import { ensureHome } from "../../config/machine.js";
import { loadProject } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import { isWithin } from "../../core/gate/protected.js";
import { placesOf } from "../../core/resolve/places.js";
import { commandProject, ledgerPlace, withLedger } from "../../host/ledger.js";
import { declareMove } from "../../host/moves.js";
import { ledgerFile } from "../../store/ledger.js";
import { heldIn, registerConfirm, restoredLines } from "../held.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs } from "../output.js";
import { auditLines } from "./audit-text.js";

const TURNS_TIME_BACK =
  "A backup lacks later marks and pauses: run `mastbound sessions new` for each open session, and check `mastbound shield status`.";

/** Adds `db`. */
export function register(program: Command): void {
  const db = program.command("db").description("back the ledger up, restore it, or move it to PostgreSQL");

  subcommand(db, "copy", "copy a SQLite ledger whole into the config's `database:`, which must be empty")
    .option("--from <file>", "the ledger or backup to copy (default: ledger.db in the state folder)")
    .action(async (options: CommonOptions & { from?: string }) => {
      const machine = thisMachine();
      const place = ledgerPlace(machine, commandProject(machine, options.config));
      const from = resolve(options.from ?? ledgerFile(place.home));
      if (place.url === undefined && from === ledgerFile(place.home)) {
        const hint = "Set `database:` in mastbound.yaml or, to restore a backup, name it with --from.";
        throw new MastboundError("bad_input", "there is no other database to copy the ledger to", hint);
      }
      const restores = from !== ledgerFile(place.home);
      ensureHome(place.home);
      const rows = await copyLedger(from, place, restores ? holdAccess : undefined);
      const { audit, held } = await withLedger(machine, options.config, async (ledger) => ({
        audit: await auditLedger(ledger),
        held: await heldIn(ledger, machine, Date.now()),
      }));
      if (!audit.ok) answerNo();
      printAs(options.json, { from, rows, audit, held }, () => [
        `Copied all of ${from}, which is left as it was.`,
        ...auditLines(audit),
        ...(audit.ok
          ? []
          : [`If the ledger is from another state folder, copy its signing-key.pem to ${place.home}.`]),
        ...(restores ? [TURNS_TIME_BACK] : []),
        ...restoredLines(held),
      ]);
    });

  registerConfirm(db);

  subcommand(
    db,
    "moved <former>",
    "say that this project was at another path, so that its marks, memories and pauses follow it",
  ).action(async (former: string, options: CommonOptions) => {
    const machine = thisMachine();
    const project = loadProject(configOf(options), machine);
    const from = await withLedger(
      machine,
      project.file,
      (ledger) => declareMove(ledger, machine, project, former),
      "fail",
    );
    printAs(options.json, { from, to: project.file }, () => [
      `All that belonged to ${from} now belongs to ${project.file}.`,
    ]);
  });

  subcommand(
    db,
    "compact",
    "write the ledger anew, so that nothing deleted stays in its files; calls wait meanwhile",
  ).action((options: CommonOptions) =>
    withLedger(
      thisMachine(),
      options.config,
      async (ledger) => {
        const { eraseDiscarded } = await import("../../tools/pages/review.js");
        await eraseDiscarded(ledger, commandProject(thisMachine(), options.config));
        await ledger.erasure.dropPrunedEvidence();
        await ledger.erasure.compact();
        printAs(options.json, { compacted: true }, () => ["The ledger has been compacted."]);
      },
      "fail",
    ),
  );

  subcommand(db, "backup <file>", "write the ledger to a new SQLite file, while calls go on").action(
    async (name: string, options: CommonOptions) => {
      const machine = thisMachine();
      const file = resolve(name);
      const project = commandProject(machine, options.config);
      const isReached = (folder: string) => placesOf(file, "/").some((path) => isWithin(folder, path));
      if (project?.workspace.some(isReached)) {
        const message = `${file} is in the workspace, where an agent could read or change all that the ledger holds`;
        throw new MastboundError("bad_input", message, "Name a file outside it.");
      }
      const place = ledgerPlace(machine, project);
      // Opening it brings its format up to date, and says why if it cannot be reached.
      await withLedger(machine, options.config, async () => {}, "fail");
      // Held in the file itself, since it can also be restored by copying it into the state folder.
      await backUpLedger(place, file, holdAccess);
      printAs(options.json, { file }, () => [
        `Wrote ${file}. \`mastbound db copy --from\` restores it.`,
        `It verifies only with signing-key.pem from ${place.home}, so keep a copy of that, apart from it.`,
      ]);
    },
  );
}
