// Some clients keep the plans of all projects in one folder. A project's editor reaches only its own plans there.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "../../core/base/digest.js";
import { elementsOf } from "../../core/gate/json.js";
import { placesOf } from "../../core/resolve/places.js";
import type { HookEvent, SharedPlans } from "./client.js";

/** The plan files that one event names, for one project. */
export class PlanFiles {
  /** The files that are the project's, or that do not exist yet. */
  readonly own: readonly string[];
  readonly #new: readonly string[];
  readonly #home: string;
  readonly #project: string;

  /** `home` is the state folder, which notes whose each plan is. */
  constructor(home: string, project: string, plans: SharedPlans | undefined, event: HookEvent) {
    this.#home = home;
    this.#project = project;
    const use = "use" in event ? event.use : undefined;
    const named = (plans && use?.name.startsWith("editor.") ? elementsOf(use.args.path ?? []) : [])
      .flatMap((path) => placesOf(String(path), "/"))
      .filter((place) => dirname(place) === plans?.folder);
    const missing = named.filter((place) => !existsSync(place));
    this.#new = use?.name === "editor.write" || use?.name === "editor.edit" ? missing : [];
    this.own = named.filter(
      (place) => missing.includes(place) || this.#ownerOf(place) === project || plans?.isCurrent?.(place),
    );
  }

  /** Notes that the files which the call creates are the project's. */
  claim(): void {
    for (const note of this.#new.map((place) => this.#noteOf(place))) {
      mkdirSync(dirname(note), { recursive: true, mode: 0o700 });
      writeFileSync(note, this.#project);
    }
  }

  #ownerOf(place: string): string | undefined {
    const note = this.#noteOf(place);
    return existsSync(note) ? readFileSync(note, "utf8") : undefined;
  }

  #noteOf(place: string): string {
    return join(this.#home, "plan-files", sha256(place).slice(0, 32));
  }
}
