import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { catalogEntry, catalogNames } from "../config/catalog.js";
import type { Launch } from "../config/integration.js";
import { normalHost } from "../core/base/host-names.js";
import { OPEN_WEB } from "../core/gate/grant.js";
import { readSettings } from "../editing/settings-file.js";
import { valueAt } from "../editing/syntax.js";
import { looksGenerated } from "./secrecy.js";

const LAUNCHER = /^(?:node|bun|npx|bunx|pnpx|npm|pnpm|yarn|cmd)$/;
const BEFORE_THE_PROGRAM =
  /^(?:-y|--yes|-q|--quiet|--silent|--no-install|--prefer-\w+|--offline|--|\/c|dlx|exec|x)$/;

/** The catalog entry of the program that a command runs. A name among its other arguments counts for nothing. */
export function catalogNameFor(command: string, args: readonly string[], cwd: string): string | undefined {
  const program = [command, ...args].find(
    (word) => !LAUNCHER.test(commandName(word)) && !BEFORE_THE_PROGRAM.test(word),
  );
  if (program === undefined) return undefined;
  const installed = [resolve(cwd, program), join(cwd, "node_modules", ".bin", program)].find(existsSync);
  const names = [
    installed && packageHolding(realpathSync(installed)),
    /^(@[^/]+\/[^/@]+)(?:@[\w.^~-]+)?$/.exec(program)?.[1],
    // Given to npx, a bare command's name would fetch whoever's package is called that.
    program === command ? commandName(command) : undefined,
  ];
  return catalogNames().find((name) => catalogEntry(name)?.packages.some((known) => names.includes(known)));
}

/** The host of a catalogued server that is told where to connect, such as a database's. */
export function hostInArguments(launch: Launch): string {
  const args = launch.kind === "stdio" ? launch.args : [];
  const [url, another] = args.flatMap((arg) => (arg.includes("://") ? (URL.parse(arg) ?? []) : []));
  if (url === undefined || another !== undefined || url.searchParams.has("host")) return OPEN_WEB;
  return (looksGenerated(url.hostname) ? undefined : normalHost(url.hostname)) ?? OPEN_WEB;
}

function commandName(word: string): string {
  return basename(word.replaceAll("\\", "/")).replace(/\.(?:exe|cmd)$/i, "");
}

function packageHolding(path: string): unknown {
  const manifest = join(path, "package.json");
  if (!existsSync(manifest)) return dirname(path) === path ? undefined : packageHolding(dirname(path));
  try {
    return valueAt(readSettings(manifest).data, ["name"]);
  } catch {
    return undefined;
  }
}
