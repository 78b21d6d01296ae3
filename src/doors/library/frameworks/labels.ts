import type { Run } from "../api.js";
import type { LibraryGuard } from "../guard.js";
import type { ToolSpec } from "../specs.js";

/** For each of a framework's tools, by its name there: its label, or the name under which the config file labels it. */
export type Labels = Readonly<Record<string, ToolSpec | string>>;

/** Takes in each label, and gives Mastbound's name for each tool. */
export function declareAll(guard: LibraryGuard, labels: Labels): ReadonlyMap<string, string> {
  return new Map(Object.entries(labels).map(([name, label]) => [name, guard.declare(label)]));
}

/** A provider's tool answers the model before any code of ours runs, so it marks the session once it is offered. */
export async function offerProviderTools(run: Run, names: Iterable<string>): Promise<void> {
  for (const name of names) await run.hear("", `provider:${name}`);
}
