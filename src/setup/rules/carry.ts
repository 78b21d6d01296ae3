import type { Integration } from "../../config/integration.js";
import type { Pin } from "../../config/lock.js";
import { readSettings } from "../../editing/settings-file.js";
import { isTable, valueAt } from "../../editing/syntax.js";
import type { Changes } from "../../editing/transaction.js";
import type { Backups } from "../backups.js";
import type { Section, Shell } from "../clients/clients.js";
import { withEdit } from "./edits.js";
import { type Orphan, orphansOf, type Rename } from "./orphans.js";

/** Returns the name under which the gateway lists an integration's tool. */
export type Namer = (integration: string, tool: string, prefix?: boolean) => string;

/** A person's rule for a tool that has moved. */
export interface RuleReport extends Omit<Orphan, "edits"> {
  /** False if they must change it themselves. */
  readonly carried: boolean;
}

/** The keys of a server's entry that let its tools run unasked. In the gateway's they would do so for every server's. */
const TRUSTING = ["trust", "alwaysAllow", "autoApprove"];

/** What becomes of each tool of the server that a client knew as `server`. */
export function renamesOf(
  server: string,
  { name, written }: Integration,
  pin: Pin | undefined,
  namer: Namer,
): Rename[] {
  return Object.keys(pin?.tools ?? {}).map((tool) => ({
    server,
    tool,
    integration: name,
    exposed: namer(name, tool, written.prefix),
  }));
}

/** Adds the new names to every rule of a client's that can take them, and reports on each rule that needed them. */
export function carryRules(
  changes: Changes,
  backups: Backups,
  section: Section,
  renames: readonly Rename[],
  shell: Shell,
): RuleReport[] {
  const orphans = orphansOf(section, renames, shell);
  const failed = new Set<string>();
  for (const file of new Set(orphans.filter(({ edits }) => edits).map((orphan) => orphan.file))) {
    const edits = orphans.flatMap((orphan) => (orphan.file === file && orphan.edits) || []);
    try {
      const before = readSettings(file);
      const after = edits.reduce(withEdit, before);
      changes.write(file, after.bytes);
      backups.add(changes, { section, keys: [], rules: { file, edits } }, before, after);
    } catch {
      // A file that a tool manages may be read-only. Its rules are named instead.
      failed.add(file);
    }
  }
  return orphans.map(({ edits, ...orphan }) => ({
    ...orphan,
    carried: edits !== undefined && !failed.has(orphan.file),
  }));
}

/** The gateway's entry, with the settings that Codex kept for each tool in its server's entry. */
export function withToolSettings(
  gateway: unknown,
  entries: ReadonlyMap<string, unknown>,
  renames: readonly Rename[],
): unknown {
  const tools = renames.flatMap(({ server, tool, exposed }) => {
    const mode = valueAt(entries.get(server), ["default_tools_approval_mode"]);
    const own = valueAt(entries.get(server), ["tools", tool]);
    const settings = { ...(mode !== undefined && { approval_mode: mode }), ...(isTable(own) && own) };
    return Object.keys(settings).length > 0 ? [[exposed, settings]] : [];
  });
  if (!isTable(gateway) || tools.length === 0) return gateway;
  return {
    ...gateway,
    tools: { ...Object.fromEntries(tools), ...(isTable(gateway.tools) && gateway.tools) },
  };
}

/** The rules in a server's own entry that cannot go with it. */
export function rulesLeftIn(entry: unknown, server: string, { file }: Section): RuleReport[] {
  const isSet = (value: unknown) => value === true || (Array.isArray(value) && value.length > 0);
  return TRUSTING.filter((key) => isSet(valueAt(entry, [key]))).map((key) => ({
    file,
    rule: `${server}.${key}`,
    names: [],
    carried: false,
  }));
}
