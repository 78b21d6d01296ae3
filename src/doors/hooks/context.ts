// What a client puts before its model by no tool call.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { placesOf } from "../../config/places.js";
import type { Grant } from "../../gate/grant.js";
import { own } from "../../gate/json.js";
import { UNLABELLED } from "../../gate/label.js";
import { addMarks, type Marks, NO_MARKS } from "../../gate/marks.js";
import { isWithin } from "../../gate/protected.js";
import { marksOfFiles } from "../../guard/file-marks.js";
import type { Ledger } from "../../ledger/ledger.js";

const READ = "editor.read";

/** The marks of a client's instruction files: those in the workspace count as read, and any keeps its writer's. */
export async function marksOfInstructions(
  ledger: Ledger,
  grant: Grant,
  names: readonly string[],
  cwd: string,
): Promise<Marks> {
  const places = foldersFrom(cwd)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .filter((file) => existsSync(file))
    .flatMap((file) => placesOf(file, cwd));
  const label = own(grant.tools, READ)?.label ?? UNLABELLED;
  const read = { untrusted: label.result === "system" ? [] : [READ], private: label.private ? [READ] : [] };
  const inWorkspace = places.some((place) => grant.workspace.some((folder) => isWithin(folder, place)));
  return addMarks(inWorkspace ? read : NO_MARKS, await marksOfFiles(ledger.fileMarks, [{ places }]));
}

function foldersFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersFrom(dirname(folder))];
}
