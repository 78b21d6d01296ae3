import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { sha256 } from "../base/digest.js";
import type { Machine } from "../config/machine.js";
import { parseWith, readSource } from "../config/source.js";
import { CLIENTS, type Section } from "./clients/clients.js";
import type { SettingsFile } from "./clients/settings-file.js";
import type { Changes } from "./transaction.js";

const OWNER_ONLY = 0o600;

const repointingSchema = z.object({
  section: z.object({
    client: z.enum(CLIENTS),
    file: z.string(),
    path: z.array(z.string()).readonly(),
    project: z.string().optional(),
  }),
  /** The servers that were taken out. */
  keys: z.array(z.string()).readonly(),
  /** A copy of the file as it was. */
  backup: z.string(),
  /** The digest of the file as init left it. */
  after: z.string(),
});

/** One change that `init` made to a client's settings. */
export type Repointing = z.output<typeof repointingSchema>;

/** A project's backups. They hold secrets, so they live in the state folder. */
export interface Backups {
  /** From the oldest. */
  list(): Repointing[];
  add(
    changes: Changes,
    section: Section,
    keys: readonly string[],
    before: SettingsFile,
    after: SettingsFile,
  ): Repointing;
  keepOnly(changes: Changes, repointings: readonly Repointing[]): void;
}

/** The backups of the project with this (real) config file. */
export function backupsOf(machine: Machine, configFile: string): Backups {
  const folder = join(machine.home, "backups", sha256(configFile).slice(0, 16));
  const index = join(folder, "index.json");
  const list = () => (existsSync(index) ? parseWith(z.array(repointingSchema), readSource(index)) : []);
  const keepOnly: Backups["keepOnly"] = (changes, repointings) =>
    changes.write(index, `${JSON.stringify(repointings, null, 2)}\n`, OWNER_ONLY);
  return {
    list,
    keepOnly,
    add(changes, section, keys, before, after) {
      const backup = join(folder, `${randomUUID().slice(0, 8)}-${basename(section.file)}`);
      const repointing = { section, keys, backup, after: sha256(after.bytes) };
      changes.write(backup, before.bytes, OWNER_ONLY);
      keepOnly(changes, [...list(), repointing]);
      return repointing;
    },
  };
}
