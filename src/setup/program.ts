import { cpSync, existsSync, realpathSync, renameSync, rmSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import type { Machine } from "../config/machine.js";
import { sha256 } from "../core/base/digest.js";
import { packageVersion } from "../platform/version.js";

/** Where `npx`, `pnpm dlx` and `bunx` put a package for a while. */
const CACHED = /^.*?[\\/](?:_npx[\\/][^\\/]+|dlx[\\/].+?|bunx-[^\\/]+)[\\/]node_modules(?=[\\/])/;

/** The command and first argument that start this Mastbound from any folder, with any PATH. */
export function lastingProgram(packageFolder: string, machine: Machine): string[] {
  return [lastingNode(machine), join(lastingFolder(packageFolder, machine), "dist", "cli", "main.js")];
}

/** Returns a path to Node that survives upgrades: a package manager's link, and not the versioned folder behind it. */
function lastingNode({ env }: Machine): string {
  const links = ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin"]
    .filter((folder) => env.PATH?.split(delimiter).includes(folder))
    .map((folder) => join(folder, "node"));
  return (
    links.find((link) => existsSync(link) && realpathSync(link) === process.execPath) ?? process.execPath
  );
}

/** Returns a lasting folder for this package. One that runs from a cache is first copied into the state folder. */
function lastingFolder(packageFolder: string, { home }: Machine): string {
  const modules = CACHED.exec(packageFolder)?.[0];
  if (modules === undefined) return packageFolder;
  const copy = join(home, "program", `${packageVersion()}-${sha256(modules).slice(0, 8)}`, "node_modules");
  if (!existsSync(copy)) {
    rmSync(`${copy}.part`, { recursive: true, force: true });
    cpSync(modules, `${copy}.part`, { recursive: true, verbatimSymlinks: true });
    renameSync(`${copy}.part`, copy);
  }
  return join(copy, relative(modules, packageFolder));
}
