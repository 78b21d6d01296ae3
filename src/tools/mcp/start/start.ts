// How an unconfined server is started, so that it runs nothing of an agent's. Where a launcher can be kept from
// looking in the workspace, it is. Whatever the start still takes from there is pinned.
import { mkdirSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import writeFile from "write-file-atomic";
import { isExposed, networkVariables, outsidePath } from "../../../config/exposed.js";
import type { Launch } from "../../../config/integration.js";
import type { PinnedCode } from "../../../config/lock.js";
import { codeChanges } from "../../../config/pin-changes.js";
import { sha256 } from "../../../core/base/digest.js";
import { MastboundError } from "../../../core/base/errors.js";
import { revealInvisible } from "../../../core/fence/invisible.js";
import { isObject } from "../../../core/gate/json.js";
import { type Command, PYTHON, programName, programOf } from "./command-line.js";
import { addArguments, addCommand, addSettings, addVariables, withProgram } from "./commands.js";
import { type DigestCache, foldersFrom, Inputs, isFile, isFolder, type StartSite, textIn } from "./inputs.js";
import { manifestIn, packageFrom, packageName } from "./javascript.js";
import { addPythonModules } from "./python.js";

type StdioLaunch = Extract<Launch, { kind: "stdio" }>;

const LISTED_AT_MOST = 8;

/** npm runs the server through this, which goes back to the real working folder. Install scripts keep theirs. */
const SCRIPT_SHELL = `#!/bin/sh
if [ . -ef "\${0%/*}" ]; then cd "$MASTBOUND_CWD" && export INIT_CWD="$PWD" || exit; fi
unset npm_config_script_shell npm_config_local_prefix MASTBOUND_CWD
exec /bin/sh "$@"
`;

/** What `python -m` does, without the working folder that it puts first in the search path. */
const RUN_MODULE = `import sys
sys.path[:] = [folder for folder in sys.path if folder]
import runpy
runpy._run_module_as_main(sys.argv.pop(1))`;

/** An agent can make a bare repository among dependencies, and git would run what its config names, even for `status`. */
const GIT_SETTINGS = { GIT_CONFIG_PARAMETERS: "'safe.bareRepository=explicit'" };

/** One way to start a server. */
export interface Start {
  /** What it takes from the workspace. */
  readonly code: PinnedCode;
  /** Whether its launcher looks for settings in the workspace, even if there are none now. */
  readonly looksInside?: boolean;
  /** Prepares what it needs in the state folder, and returns what to run. */
  readonly launch: () => Launch;
}

/** The start that takes from the workspace what the server's own client would. It is for a person to approve. */
export function startAsFound(launch: Launch, site: StartSite): Start {
  const [first] = startsOf(launch, site, new Map());
  return first?.() ?? { code: {}, launch: () => launch };
}

/**
 * The start that takes from the workspace exactly what was approved. It throws if there is none. With nothing
 * `approved`, as in a lock file of 0.1.0, only a start that would take nothing is good.
 */
export function startAsApproved(
  name: string,
  launch: Launch,
  site: StartSite,
  approved: PinnedCode | undefined,
  cache: DigestCache = new Map(),
): Start {
  let changed: string[] = [];
  for (const make of startsOf(launch, site, cache).slice(0, approved ? undefined : 1)) {
    const start = make();
    const changes = codeChanges(approved, start.code, site);
    if (changes.length === 0) return start;
    if (changed.length === 0) changed = changes.map(({ path }) => path);
  }
  if (changed.length === 0) return { code: {}, launch: () => launch };
  throw new UnapprovedCode(name, changed, approved !== undefined);
}

/** A server's code in the workspace is not what a person approved. Only `listed` holds names that an agent chose. */
export class UnapprovedCode extends MastboundError {
  readonly listed: string;

  constructor(name: string, paths: readonly string[], wasPinned: boolean) {
    const how = wasPinned ? "have changed since they were approved" : "have not been approved";
    super(
      "not_allowed",
      `${name} runs code or settings from the workspace that ${how}`,
      `A person can review them with \`mastbound integrations approve ${name}\`.`,
    );
    const more = paths.length > LISTED_AT_MOST ? ` and ${paths.length - LISTED_AT_MOST} more` : "";
    this.listed = revealInvisible(paths.slice(0, LISTED_AT_MOST).join(", ")) + more;
  }
}

/** The ways to start it, from the one that takes the most. A remote or confined server has none to choose from. */
function startsOf(launch: Launch, site: StartSite, cache: DigestCache): (() => Start)[] {
  if (launch.kind !== "stdio" || launch.enclosure) return [];
  const inherited = getDefaultEnvironment().PATH;
  const { cwd } = launch;
  const program = programOf({ words: [launch.command], cwd, env: { PATH: inherited ?? "", ...launch.env } });
  const PATH = outsidePath(site.workspace, inherited);
  // Windows looks for a program in the working folder first, unless it is told not to.
  const env = { PATH, ...(process.platform === "win32" && { NoDefaultCurrentDirectoryInExePath: "1" }) };
  // A browser that is kept to the public internet has a proxy of ours.
  const network = launch.proxy ? {} : networkVariables(site.workspace);
  const found = { ...launch, command: program ?? launch.command, env: { ...network, ...env, ...launch.env } };
  const command = { words: [found.command, ...found.args], cwd, env: found.env };
  const way = (add: (inputs: Inputs) => void, prepare: () => StdioLaunch) => (): Start => {
    const inputs = new Inputs(site, cache);
    addVariables(inputs, command, launch.env);
    add(inputs);
    const { code } = inputs;
    const compiled = Object.keys(code).length > 0 && { PYTHONPYCACHEPREFIX: join(site.home, "pycache") };
    return {
      code,
      looksInside: inputs.looksInside,
      launch() {
        const prepared = prepare();
        return { ...prepared, env: { ...GIT_SETTINGS, ...compiled, ...prepared.env } };
      },
    };
  };
  const asWritten = way(
    (inputs) => addCommand(inputs, command),
    () => found,
  );
  if (!isExposed(site.workspace, cwd)) return [asWritten];

  const wanted = npxPackages(command);
  if (wanted !== undefined) {
    const npmrc = projectSettings(cwd).filter((file) => isFile(file) && isExposed(site.workspace, file));
    const apart = (settings: readonly string[]) =>
      way(
        (inputs) => {
          addArguments(inputs, withProgram(inputs, command));
          const words = launch.args.slice(launch.args.indexOf(wanted.at(-1) ?? ""));
          addCommand(inputs, { ...command, words });
          // They are on the server's PATH, and are in the workspace if the state folder is.
          const bins = foldersFrom(site.home).map((folder) => join(folder, "node_modules", ".bin"));
          addVariables(inputs, command, { PATH: bins.join(delimiter) });
          for (const file of settings) addSettings(inputs, command, file);
        },
        () => fromStateFolder(found, site, settings.map(textIn).join("\n")),
      );
    const isLocal = wanted.some((name) => isInstalledAround(cwd, name));
    return [...(isLocal ? [asWritten] : []), ...(npmrc.length > 0 ? [apart(npmrc)] : []), apart([])];
  }

  const at = launch.args.findIndex((arg) => !/^-[uBOEsSq]+$/.test(arg));
  const module = launch.args[at + 1]?.split(".")[0] ?? "";
  if (!PYTHON.test(programName(launch.command)) || launch.args[at] !== "-m") return [asWritten];
  const apart = way(
    (inputs) => {
      const inside = withProgram(inputs, command);
      addArguments(inputs, inside);
      addPythonModules(inputs, inside.python ?? [], [module]);
    },
    () => ({ ...found, args: launch.args.toSpliced(at, 1, "-c", RUN_MODULE) }),
  );
  return isFolder(join(cwd, module)) || isFile(join(cwd, `${module}.py`)) ? [asWritten, apart] : [apart];
}

/** What an `npx` or `npm exec` is to find, if it is plain enough to be started from another folder. */
function npxPackages({ words: [program, ...rest] }: Command): string[] | undefined {
  const name = programName(program);
  const args =
    name === "npx" ? rest : name === "npm" && /^(?:exec|x)$/.test(rest[0] ?? "") ? rest.slice(1) : [];
  const wanted: string[] = [];
  for (let at = 0; at < args.length && process.platform !== "win32"; at += 1) {
    const arg = args[at] ?? "";
    if (/^(?:-p|--package)$/.test(arg)) wanted.push(args[++at] ?? "");
    else if (arg.startsWith("--package=")) wanted.push(arg.slice("--package=".length));
    else if (arg === "--registry") at += 1;
    else if (!arg.startsWith("-")) {
      const isPath = (spec: string) => /^(?:[./~]|file:)|\.tgz$/.test(spec);
      return [...wanted, arg].some(isPath) ? undefined : [...wanted, arg];
    } else if (
      !/^(?:-[yqs]|--(?:yes|no|quiet|silent|[\w-]*offline|prefer-online|no-install|(?:registry|loglevel)=.*)?)$/.test(
        arg,
      )
    )
      return undefined;
  }
  return undefined;
}

/** Whether `npx` could take this from the project. */
function isInstalledAround(cwd: string, spec: string): boolean {
  const name = packageName(spec);
  const installed = packageFrom(cwd, name);
  const isProgram = (folder: string) => {
    const { bin, name: own } = manifestIn(folder);
    const isOwn = isObject(bin)
      ? name in bin || own === name
      : bin !== undefined && basename(String(own)) === basename(name);
    return isOwn || isFile(join(folder, "node_modules", ".bin", name));
  };
  return installed !== undefined || foldersFrom(cwd).some(isProgram);
}

/** npm reads the `.npmrc` of the nearest folder that has a `package.json` or `node_modules`. */
function projectSettings(cwd: string): string[] {
  const isRoot = (folder: string) =>
    isFile(join(folder, "package.json")) || isFolder(join(folder, "node_modules"));
  const roots = foldersFrom(cwd).filter(isRoot);
  const shared = roots.slice(1).find((folder) => manifestIn(folder).workspaces !== undefined);
  return [join(shared ?? roots[0] ?? cwd, ".npmrc")];
}

/** The same `npx`, started in an empty project that has only the approved settings. */
function fromStateFolder(launch: StdioLaunch, { home }: StartSite, npmrc: string): StdioLaunch {
  const folder = resolve(home, "starts", sha256(npmrc + SCRIPT_SHELL).slice(0, 16));
  const shell = join(folder, "shell");
  if (!isFile(shell)) {
    mkdirSync(dirname(shell), { recursive: true, mode: 0o700 });
    writeFile.sync(join(folder, "package.json"), "{}\n");
    writeFile.sync(join(folder, ".npmrc"), npmrc, { mode: 0o600 });
    writeFile.sync(shell, SCRIPT_SHELL, { mode: 0o700 });
  }
  return {
    ...launch,
    cwd: folder,
    env: { ...launch.env, npm_config_script_shell: shell, MASTBOUND_CWD: launch.cwd },
  };
}
