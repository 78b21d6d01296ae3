// The files that an installation runs on. No tool and no confined program may change them.
import { lstatSync } from "node:fs";
import { join, resolve } from "node:path";
import { ANY_DECLARATION } from "../core/gate/protected.js";
import { PACKAGE_FOLDER } from "../platform/version.js";
import { cellFiles } from "./cell.js";
import { scriptsIn } from "./program.js";
import type { Project } from "./project.js";

/** The project's own files under their real names, the scripts and files of its integrations, and its live pages. */
export function projectInUse({ file, lockFile, folder, integrations, pages, settings }: Project): string[] {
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

/** Where such a folder is a link, the names of its files do not show what they are. */
function ifLinked(folder: string): string[] {
  return lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()
    ? [join(folder, ANY_DECLARATION)]
    : [];
}

/** Mastbound's own code, and the Node that runs it, with the folder of the libraries that it may load. */
export function packageFiles(): string[] {
  const own = ["dist", "catalog", "node_modules", "package.json"].map((name) => join(PACKAGE_FOLDER, name));
  return [...new Set(own.map(withItsPackages)), process.execPath, join(process.execPath, "../../lib")];
}

/** Code that npm installed runs the packages around it. */
export function withItsPackages(path: string): string {
  return /^.*?[\\/]node_modules(?=[\\/])/s.exec(path)?.[0] ?? path;
}
