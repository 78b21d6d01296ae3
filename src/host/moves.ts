// The ledger files everything under a project's path, so a project that is moved or renamed must take it along.
import { existsSync, readFileSync, renameSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, relative, resolve } from "node:path";
import type { Machine } from "../config/machine.js";
import { type Project, projectFile } from "../config/project.js";
import { loginsFile } from "../config/secrets/logins.js";
import { secretsFile } from "../config/secrets/secrets.js";
import { digestOf, sha256 } from "../core/base/digest.js";
import { MastboundError } from "../core/base/errors.js";
import { identityKey, pathKey } from "../core/files/file-keys.js";
import { endRunsOf } from "../core/sessions/sessions.js";
import type { Author } from "../store/history.js";
import type { Ledger } from "../store/ledger.js";
import type { ProjectPlace } from "../store/projects.js";

/** Opens a project in the ledger. If it is one that has left another path, all that it had there follows it. */
export async function followProject(ledger: Ledger, machine: Machine, project: Project): Promise<void> {
  const place = placeOf(project.file, ledger);
  if (await ledger.projects.openKnown(place)) return;
  const isSame = ({ file, config }: ProjectPlace) =>
    config === place.config || basename(file) === basename(place.file);
  for (const { file } of (await ledger.projects.alike(place)).filter(isSame)) {
    if (isLeft(file)) await move(ledger, machine, project, file, { by: machine.user, via: "automatic" });
  }
  await ledger.projects.open(place);
}

/** Records that this project moved from another path, as a person says. `former` is its old folder or config file. */
export async function declareMove(
  ledger: Ledger,
  machine: Machine,
  project: Project,
  former: string,
): Promise<string> {
  const path = resolve(former);
  const from = /\.(ya?ml|json)$/i.test(path) ? path : resolve(path, basename(project.file));
  if (!isLeft(from))
    throw new MastboundError(
      "bad_input",
      `${from} is still there`,
      "Name the path that this project has left. A copy is another project.",
    );
  // A link may have led to the former folder, or may now stand in its place.
  for (const file of new Set([from, projectFile(from)])) {
    if (
      file !== project.file &&
      (await move(ledger, machine, project, file, { by: machine.user, via: "cli" }))
    )
      return file;
  }
  throw new MastboundError(
    "not_found",
    `the ledger has nothing of ${from}`,
    "`mastbound runs list --json` shows each run's project.",
  );
}

async function move(
  ledger: Ledger,
  machine: Machine,
  project: Project,
  from: string,
  author: Author,
): Promise<boolean> {
  const { file, folder, workspace } = project;
  const folders = [...new Set([folder, ...workspace])]
    .map((place) => ({ place, before: resolve(dirname(from), relative(folder, place)) }))
    .filter(({ place, before }) => place !== before && (place === folder || !existsSync(before)))
    .map(({ place, before }) => [pathKey(before), pathKey(place)] as const);
  const at = Date.now();
  // Their grants and approvals name the former paths.
  await endRunsOf(ledger, { project: from }, "the project was moved", at);
  const change = {
    ...author,
    at,
    action: "project.moved",
    subject: file,
    project: file,
    details: { from },
  } as const;
  if (!(await ledger.projects.move({ from, to: placeOf(file, ledger), folders, change }))) return false;
  for (const fileOf of [secretsFile, loginsFile]) {
    const [before, after] = [fileOf(machine, from), fileOf(machine, file)];
    if (existsSync(before) && !existsSync(after)) renameSync(before, after);
  }
  return true;
}

/**
 * Identifies a project across moves: a rename keeps the folder's inode, and a move between disks the config's
 * text and time.
 */
function placeOf(file: string, { hasReplicas }: Ledger): ProjectPlace {
  // Another machine's paths cannot be looked at from here.
  const host = hasReplicas ? hostname() : "";
  const folder = statSync(dirname(file), { bigint: true });
  return {
    file,
    // Without a time of birth, a new folder could be taken for a deleted one whose number it got.
    folder: folder.birthtimeNs === 0n ? "" : `${host} ${identityKey(folder)}`,
    config: digestOf([host, sha256(readFileSync(file)), Math.floor(statSync(file).mtimeMs)]),
  };
}

function isLeft(file: string): boolean {
  return !existsSync(file) || projectFile(file) !== file;
}
