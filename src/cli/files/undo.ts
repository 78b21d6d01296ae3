import type { Command } from "commander";
import { runNamed } from "../../audit/runs.js";
import { MastboundError } from "../../core/base/errors.js";
import { withLedger } from "../../host/ledger.js";
import { applyUndo, previewUndo, type UndoView } from "../../sandbox/undo/review/undo.js";
import {
  changeNotes,
  changeTitle,
  isIncomplete,
  leftOutLines,
  undoneLines,
  untouchedText,
} from "../../sandbox/undo/review/wording.js";
import type { Ledger } from "../../store/ledger.js";
import { answerNo, type CommonOptions, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, section, timeOf } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";

interface UndoOptions extends CommonOptions {
  readonly all?: boolean;
  readonly dryRun?: boolean;
}

/** Adds `undo`. */
export function register(program: Command): void {
  subcommand(
    program,
    "undo <run>",
    "put back the files and git refs that a run changed, or the `last` that changed any",
  )
    .option("--dry-run", "only show the diff")
    .option("--all", "also put back the paths that someone else has changed since")
    .action((run: string, options: UndoOptions) =>
      withLedger(thisMachine(), options.config, (ledger, project) =>
        undo(ledger, run, run === "last" ? project : undefined, options),
      ),
    );
}

async function undo(
  ledger: Ledger,
  run: string,
  project: string | undefined,
  { json, all = false, dryRun }: UndoOptions,
): Promise<void> {
  const machine = thisMachine();
  const request = { ledger, home: machine.home, all };
  const view = await previewUndo({ ...request, run, project });
  if (view === undefined) {
    const whose = run === "last" ? "no run has a" : `the run ${(await runNamed(ledger, run)).id} has no`;
    const hint = "A run has one once it may change files, on the machine where it ran, for 30 days.";
    throw new MastboundError("not_found", `${whose} checkpoint to go back to`, hint);
  }
  if (dryRun || view.changes.length === 0) {
    printAs(json, { ...view, undone: null }, viewLines);
    return !dryRun && isIncomplete(view) ? answerNo() : undefined;
  }
  requireTerminal(
    "an undo",
    "Run this command yourself, in a terminal. With --dry-run it only shows the diff.",
  );
  printLines(viewLines(view), process.stderr);
  if (!(await confirm("Put these back?"))) {
    printAs(json, { ...view, undone: null }, () => ["Nothing was changed."]);
    return answerNo();
  }
  const undone = await applyUndo({ ...request, run: view.run }, view.seal, { by: machine.user, via: "cli" });
  printAs(json, { ...view, undone }, () => [
    ...undoneLines(undone),
    `To take this back: mastbound undo ${undone.id}`,
  ]);
  if (undone.failed.length > 0)
    throw new MastboundError(
      "unfinished",
      "some paths could not be put back",
      `Mend the cause, and run \`mastbound undo ${view.run}\` again.`,
    );
  if (isIncomplete(view)) answerNo();
}

/** Formats an undo for a terminal. The summary comes last, so that a long diff cannot push it off the screen. */
function viewLines(view: UndoView): string[] {
  const { changes, untouched } = view;
  const what = view.undoes ? `The undo ${view.run} of ${view.undoes}` : `Run ${view.run} of ${view.agent}`;
  const count = (action: string) => changes.filter((change) => change.action === action).length;
  const total = `${changes.length - count("remove")} to put back, ${count("remove")} to remove`;
  const hasOthers =
    untouched.some(({ why }) => why === "changed_since") ||
    changes.some(({ caution }) => caution === "changed_between");
  return [
    ...changes.flatMap((change) => [changeTitle(change), ...change.lines.map((line) => `  ${line}`)]),
    ...(changes.length > 0 ? [""] : []),
    `${what}, ${timeOf(view.at)}, in ${view.workspace.join(", ")}`,
    ...section("Undo", [changes.length > 0 ? total : "nothing to put back"]),
    ...section("Undone by", view.undone_by),
    ...section(
      "Note",
      changes.flatMap((change) => changeNotes(change).map((note) => `${change.path}: ${note}`)),
    ),
    ...section("Stays", untouched.map(untouchedText)),
    ...section("Left out", leftOutLines(view)),
    ...(hasOthers ? ["With --all, others' changes to these paths are taken back too."] : []),
  ];
}
