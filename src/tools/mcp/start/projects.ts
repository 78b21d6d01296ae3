// What a package manager or a build tool takes from the project around it. It runs commands in turn, hence the cycle.
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { isObject } from "../../../core/gate/json.js";
import {
  addArguments,
  addCommand,
  addLine,
  addPython,
  addSettings,
  type Command,
  SCRIPT,
  withProgram,
} from "./commands.js";
import { foldersFrom, type Inputs, isFile, namesIn, textIn } from "./inputs.js";
import { addManifests, addModule, addPackageAt, manifestIn, packageFrom, packageName } from "./javascript.js";
import type { Launcher } from "./launchers.js";
import { addEnvironment, addPythonModules } from "./python.js";

/** Adds a Python project: its settings, its environment, and what is run in it. */
export function addPythonProject(inputs: Inputs, command: Command): void {
  const { cwd, words } = command;
  const root = foldersFrom(cwd).find((folder) => isFile(join(folder, "pyproject.toml"))) ?? cwd;
  for (const file of ["pyproject.toml", "setup.py"]) addSettings(inputs, command, join(root, file));
  const editable = foldersFrom(cwd).flatMap((folder) => addEnvironment(inputs, join(folder, ".venv")));
  const entries = textIn(join(root, "pyproject.toml")).matchAll(/["'](\w+)[\w.]*:[\w.]+["']/g);
  const wanted = Array.from(entries, ([, name = ""]) => name);
  if (wanted.length > 0) addPythonModules(inputs, [root, join(root, "src"), ...editable], wanted);
  const env = { ...command.env, PATH: [join(root, ".venv/bin"), command.env.PATH].join(delimiter) };
  const inside = { ...command, env, python: editable };
  addArguments(inputs, { ...inside, words: words.filter((word) => SCRIPT.test(word) || word === words[0]) });
  const run = words.indexOf("run");
  for (let at = run + 1; run !== -1 && at < words.length; at += 1) {
    if (words[at] === "-m") addPython(inputs, inside);
    else if (!words[at]?.startsWith("-")) addCommand(inputs, { ...inside, words: words.slice(at) });
  }
}

/** Adds what a launcher reads, and what it then runs. */
export function addLauncher(inputs: Inputs, command: Command, { settings, runs }: Launcher): void {
  const found = inputs.settings(command.cwd, settings);
  for (const file of found) addSettings(inputs, command, file);
  if (runs === "node") addNodeProject(inputs, command);
  if (runs === "python") addPythonProject(inputs, command);
  if (runs !== "build") return;
  inputs.tree(dirname(found.at(-1) ?? join(command.cwd, "any")));
}

/** A package manager runs a script of `package.json`, or a package's program, with each `node_modules/.bin` on its PATH. */
function addNodeProject(inputs: Inputs, command: Command): void {
  const folders = foldersFrom(command.cwd).filter((folder) => inputs.isExposed(folder));
  const bins = folders.map((folder) => join(folder, "node_modules", ".bin"));
  const inside = { ...command, env: { ...command.env, PATH: [...bins, command.env.PATH].join(delimiter) } };
  addManifests(inputs, command.cwd);
  for (const bin of bins) addPrograms(inputs, bin);
  addHelpers(inputs, inside, bins);
  for (const word of command.words.slice(1).map((each) => each.replace(/^--package=/, ""))) {
    const name = packageName(word);
    const installed = /^[\w@]/.test(name) ? packageFrom(command.cwd, name) : undefined;
    if (installed) addPackageAt(inputs, installed);
    if (name !== "" && bins.some((bin) => isFile(join(bin, name))))
      withProgram(inputs, { ...inside, words: [name] });
    const local = resolve(command.cwd, word.replace(/^file:/, ""));
    const isOwn =
      word === command.words.slice(1).find((each) => !each.startsWith("-")) && /^(?:[./]|file:)/.test(word);
    for (const folder of isOwn ? [local] : folders)
      addOwnPrograms(inputs, { ...inside, cwd: folder }, isOwn ? undefined : word);
  }
}

/** Adds the script of this name in a folder's `package.json`, and its programs if they are what is asked for. */
function addOwnPrograms(inputs: Inputs, command: Command, word: string | undefined): void {
  const { cwd } = command;
  const { scripts, bin, name } = manifestIn(cwd);
  for (const key of word === undefined ? ["prepare", "install"] : [word]) {
    const lines = ["pre", "", "post"].flatMap((when) => (isObject(scripts) && scripts[when + key]) || []);
    inputs.part(join(cwd, "package.json"), `script ${key}`, lines);
    for (const line of lines) addLine(inputs, command, String(line));
  }
  const programs = Object.entries(isObject(bin) ? bin : { [basename(String(name))]: bin });
  for (const [key, path] of programs) {
    if (typeof path !== "string" || !(word === undefined || [key, name].includes(packageName(word))))
      continue;
    addModule(inputs, resolve(cwd, path));
  }
}

/** A new name in a folder of programs would be found before the system's. */
export function addPrograms(inputs: Inputs, folder: string): void {
  inputs.part(folder, "names of programs", namesIn(folder));
}

/** Adds the programs in these folders that a start runs without naming them. */
export function addHelpers(inputs: Inputs, command: Command, folders: readonly string[]): void {
  for (const folder of folders) {
    for (const name of ["node", "sh", "bash", "python", "python3", "git"]) {
      if (isFile(join(folder, name))) withProgram(inputs, { ...command, words: [join(folder, name)] });
    }
  }
}
