import { readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { PACKAGE_FOLDER } from "../core/installation.js";
import { labelsSchema } from "./label-schema.js";
import { type Checked, parseWith, readSource } from "./source.js";
import { exactName, host, keyed, listOf } from "./values.js";

const FOLDER = join(PACKAGE_FOLDER, "catalog");

const entrySchema = keyed({
  /** The package or command names by which the server is recognised. */
  packages: listOf(z.string()).default([]),
  host: host.optional(),
  /** Whether its folder arguments are its roots, with relative paths read against the first. */
  folders_in_args: z.boolean().default(false),
  /** For a browser whose pages count as public: the variable that gives it a proxy, which then keeps it to the public internet. */
  proxy_variable: z.string().optional(),
  /** The options and variables with which it would go round that proxy. */
  proxy_bypasses: listOf(z.string()).default([]),
  /** The tools that only read on in the person's own account, where no stranger sees what is asked for. */
  own_reads: listOf(exactName).default([]),
  labels: labelsSchema,
});

/** What we know of one well-known server. */
export type CatalogEntry = z.output<typeof entrySchema>;

/** The names of the entries that ship with the package. */
export function catalogNames(): string[] {
  return readdirSync(FOLDER)
    .filter((file) => file.endsWith(".yaml"))
    .map((file) => file.slice(0, -".yaml".length));
}

/** One entry, if the catalog has it. */
export function catalogEntry(name: string, checked?: Checked): CatalogEntry | undefined {
  return catalogNames().includes(name)
    ? parseWith(entrySchema, readSource(join(FOLDER, `${name}.yaml`), checked))
    : undefined;
}

/** The entry that a config names, if it names one. */
export function namedEntry(
  name: string | undefined,
  fail: (cause: string, fix: string) => Error,
  checked?: Checked,
): CatalogEntry | undefined {
  const entry = name === undefined ? undefined : catalogEntry(name, checked);
  if (name !== undefined && entry === undefined)
    throw fail("is not in the catalog", `The catalog has ${catalogNames().join(", ")}.`);
  return entry;
}
