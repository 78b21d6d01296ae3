import { existsSync } from "node:fs";
import type { Command } from "commander";
import { readBytes } from "../../config/text.js";
import { decodeText } from "../../core/base/decoding.js";
import { sha256 } from "../../core/base/digest.js";
import { MastboundError } from "../../core/base/errors.js";
import { MESSAGE_BYTES } from "../../core/base/limits.js";
import { marksOfFiles, reviewFile } from "../../core/files/file-marks.js";
import type { Marks } from "../../core/gate/marks.js";
import { placesOf } from "../../core/resolve/places.js";
import { withLedger } from "../../host/ledger.js";
import { answerNo, type CommonOptions, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, section } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";
import { registerChanges } from "./changes.js";

/** Adds `files`. */
export function register(program: Command): void {
  const files = program
    .command("files")
    .description("see the marks that files keep from the sessions that wrote them");

  subcommand(files, "marks <path>", "show the marks that a file or folder would pass to a reader").action(
    (path: string, options: CommonOptions) =>
      withLedger(thisMachine(), options.config, async ({ fileMarks }) => {
        const places = placesOf(path, process.cwd());
        const marks = await marksOfFiles(fileMarks, [{ places }]);
        // A mistyped path must not read as a clean file.
        if (marks.untrusted.length + marks.private.length === 0 && !places.some(existsSync))
          throw new MastboundError("not_found", `there is no file or folder ${path}`, "Check the path.");
        printAs(options.json, marks, marksLines);
      }),
  );

  registerChanges(files);

  subcommand(
    files,
    "review <file>",
    "show a text file and, once you confirm on the terminal, clear its untrusted marks",
  ).action((path: string, options: CommonOptions) =>
    withLedger(
      thisMachine(),
      options.config,
      async ({ fileMarks }) => {
        const place = placesOf(path, process.cwd()).at(-1) ?? path;
        const bytes = readBytes(place, MESSAGE_BYTES);
        requireTerminal("reviewing a file");
        const lines = decodeText(bytes, place)
          .split(/\r?\n/)
          .map((line) => `| ${line}`);
        printLines(
          [...lines, place, ...marksLines(await marksOfFiles(fileMarks, [{ places: [place] }]))],
          process.stderr,
        );
        if (!(await confirm("Is it free of planted instructions?"))) return answerNo();
        await reviewFile(fileMarks, place, bytes.length, sha256(bytes));
        printAs(options.json, { file: place, reviewed: true }, () => [`Reviewed ${place}, as it was shown.`]);
      },
      "create",
    ),
  );
}

function marksLines(marks: Marks): string[] {
  return [
    ...section("Untrusted", marks.untrusted, "nothing"),
    ...section("Private", marks.private, "nothing"),
  ];
}
