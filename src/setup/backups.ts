import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import type { Machine } from "../config/machine.js";
import { parseWith, readSource } from "../config/source.js";
import { sha256 } from "../core/base/digest.js";
import type { SettingsFile } from "../editing/settings-file.js";
import type { Changes } from "../editing/transaction.js";
import { CLIENTS } from "./clients/clients.js";
import { ruleEditSchema } from "./rules/edits.js";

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
  /** The integration that each of them became. 0.1.0 did not say. */
  integrations: z.record(z.string(), z.string()).optional(),
  /** Given if the change was not to the section's servers, but to this file of its client's rules. */
  rules: z.object({ file: z.string(), edits: z.array(ruleEditSchema).readonly() }).optional(),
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
    what: Omit<Repointing, "backup" | "after">,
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
    add(changes, what, before, after) {
      const backup = join(folder, `${randomUUID().slice(0, 8)}-${basename(before.file)}`);
      const repointing = { ...what, backup, after: sha256(after.bytes) };
      changes.write(backup, before.bytes, OWNER_ONLY);
      keepOnly(changes, [...list(), repointing]);
      return repointing;
    },
  };
}
