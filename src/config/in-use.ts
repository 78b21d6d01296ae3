// The files that an installation runs on. No tool and no confined program may change them.

import { lstatSync } from "node:fs";
import { join, resolve } from "node:path";
import { ANY_DECLARATION } from "../core/gate/protected.js";
import { withItsPackages } from "../core/installation.js";
import { cellFiles } from "./cell.js";
import type { Integration } from "./integration.js";
import { scriptsIn } from "./program.js";
import type { Settings } from "./settings.js";

interface ProjectFiles {
  readonly file: string;
  readonly lockFile: string;
  readonly folder: string;
  readonly integrations: ReadonlyMap<string, Integration>;
  readonly pages?: string;
  readonly settings: Settings;
}

/** The project's own files under their real names, the scripts and files of its integrations, and its live pages. */
export function projectInUse({
  file,
  lockFile,
  folder,
  integrations,
  pages,
  settings,
}: ProjectFiles): string[] {
  const scripts = [...integrations.values()].flatMap(({ launch, written }) =>
    "command" in launch
      ? [
          ...scriptsIn([launch.command, ...launch.args]).map((path) =>
            withItsPackages(resolve(launch.cwd, path)),
          ),
          ...(written.files ?? []).map((path) => resolve(folder, path)),
        ]
      : [],
  );
  return [
    file,
    lockFile,
    join(folder, "agents", ANY_DECLARATION),
    ...["evals", "playbooks"].flatMap((name) => ifLinked(join(folder, name))),
    ...scripts,
    ...cellFiles(settings.cell, folder),
    ...(pages ? [pages] : []),
  ];
}

/**
 * If a folder of policy files is a symlink, returns a pattern for its files, whose real paths do not show
 * what they are.
 */
function ifLinked(folder: string): string[] {
  return lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()
    ? [join(folder, ANY_DECLARATION)]
    : [];
}
