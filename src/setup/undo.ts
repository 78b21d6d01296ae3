import { existsSync, readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { GATEWAY } from "../config/hooked-clients.js";
import { projectFile } from "../config/project.js";
import { sha256 } from "../core/base/digest.js";
import { MastboundError } from "../core/base/errors.js";
import { type SettingsFile, serversIn, settingsFrom, withServers } from "../editing/settings-file.js";
import { allOrNothing } from "../editing/transaction.js";
import { backupsOf, type Repointing } from "./backups.js";
import type { Client } from "./clients/clients.js";
import type { SetupRequest } from "./plan.js";
import { withoutEdit } from "./rules/edits.js";

/** One client's file, put back. */
export interface Restored {
  readonly client: Client;
  readonly file: string;
  /** Whether it is byte for byte as before. If not, it had changed since, and those changes are kept. */
  readonly exact: boolean;
  /** The names under which its servers are listed again. */
  readonly servers: readonly string[];
}

/** Puts the servers and rules back in their clients' settings. The project's own files stay. */
export async function undo(
  { machine, configFile, from, shell }: SetupRequest,
  dryRun: boolean,
): Promise<Restored[]> {
  const backups = backupsOf(machine, configFile);
  const all = backups.list();
  const only = from === undefined ? undefined : projectFile(resolve(shell.cwd, from));
  const chosen = all.filter(({ section }) => only === undefined || section.file === only);
  if (chosen.length === 0) {
    const hint = "Run it in the folder where you ran init, or name that project's file with --config.";
    throw new MastboundError(
      "not_found",
      `init has changed nothing in ${only ?? "a client"} for ${configFile}`,
      hint,
    );
  }
  const files = new Map<string, Restored & { readonly bytes: Buffer }>();
  for (const repointing of chosen.toReversed()) {
    const { client } = repointing.section;
    const { file } = repointing.rules ?? repointing.section;
    const later = files.get(file);
    const current = later?.bytes ?? (existsSync(file) ? readFileSync(file) : undefined);
    // A file of rules that has been deleted since stays deleted.
    if (repointing.rules && current === undefined) continue;
    const { bytes, exact, servers } = reversed(repointing, current);
    files.set(file, { client, file, bytes, exact, servers: [...servers, ...(later?.servers ?? [])] });
  }
  if (!dryRun) {
    await allOrNothing(async (changes) => {
      // A file that is made anew holds the servers' secrets again, and its old mode is not known.
      for (const { file, bytes } of files.values())
        changes.write(file, bytes, existsSync(file) ? undefined : 0o600);
      backups.keepOnly(
        changes,
        all.filter((repointing) => !chosen.includes(repointing)),
      );
    });
    for (const { backup } of chosen) rmSync(backup, { force: true });
  }
  return [...files.values()].map(({ bytes: _, ...restored }) => restored);
}

function reversed(repointing: Repointing, current: Buffer | undefined) {
  const { section, keys, backup, after, rules } = repointing;
  if (rules && current && (sha256(current) !== after || !existsSync(backup))) {
    const { bytes } = rules.edits.reduceRight(withoutEdit, settingsFrom(rules.file, current));
    return { bytes, exact: false, servers: [] };
  }
  if (!existsSync(backup)) {
    const hint = `Copy the servers back from mastbound.yaml into ${section.file}.`;
    throw new MastboundError("not_found", `the backup ${backup} is gone`, hint);
  }
  const bytes = readFileSync(backup);
  if (current === undefined || sha256(current) === after || current.equals(bytes)) {
    return { bytes, exact: true, servers: keys };
  }
  return merged(repointing, settingsFrom(section.file, bytes), settingsFrom(section.file, current));
}

function merged({ section, keys }: Repointing, before: SettingsFile, current: SettingsFile) {
  const was = serversIn(before, section.path);
  const now = serversIn(current, section.path);
  const edits = new Map<string, unknown>();
  const servers = keys.map((key) => {
    let name = key;
    // The name may have been given to another server since, and neither must be lost.
    while (now.has(name) && !isDeepStrictEqual(now.get(name), was.get(key))) name += "-restored";
    if (!now.has(name)) edits.set(name, was.get(key));
    return name;
  });
  if (!was.has(GATEWAY)) edits.set(GATEWAY, undefined);
  return { bytes: withServers(current, section.path, edits).bytes, exact: false, servers };
}
