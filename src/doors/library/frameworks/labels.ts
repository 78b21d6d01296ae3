import type { Run } from "../api.js";
import type { LibraryGuard } from "../guard.js";
import type { ToolSpec } from "../specs.js";

/** For each of a framework's tools, by its name there: its label, or the name under which the config file labels it. */
export type Labels = Readonly<Record<string, ToolSpec | string>>;

/** Declares each label to the guard, and returns Mastbound's name for each tool. */
export function declareAll(guard: LibraryGuard, labels: Labels): ReadonlyMap<string, string> {
  return new Map(Object.entries(labels).map(([name, label]) => [name, guard.declare(label)]));
}

/** Marks the session for each provider-run tool, since its results reach the model before Mastbound can see them. */
export async function offerProviderTools(run: Run, names: Iterable<string>): Promise<void> {
  for (const name of names) await run.hear("", `provider:${name}`);
}
