// Follows a command line to all that it would take from the workspace: its program, scripts, settings and search paths.
// A package manager or a build tool runs further commands, which are followed in turn.
import { basename, delimiter, dirname, extname, join, resolve } from "node:path";
import { isObject } from "../../../core/gate/json.js";
import { readShellLine } from "../../../core/resolve/shell-line.js";
import {
  type Command,
  commandsIn,
  optionsIn,
  PYTHON,
  placesIn,
  programName,
  programOf,
} from "./command-line.js";
import { foldersFrom, type Inputs, isFile, isFolder, namesIn, realOf, startOf, textIn } from "./inputs.js";
import {
  addImport,
  addManifests,
  addModule,
  addPackageAt,
  isJavaScript,
  manifestIn,
  packageFrom,
  packageName,
} from "./javascript.js";
import { LAUNCHERS, type Launcher } from "./launchers.js";
import { addEnvironment, addPythonModules, pythonImports } from "./python.js";

const UNIX_SHELLS = "(?:ba|da|z|k|fi)?sh";
const SHELL = new RegExp(`^(?:${UNIX_SHELLS}|cmd|powershell|pwsh)$`);
/** A command whose first operand is a shell script. */
const RUNS_SCRIPT = new RegExp(`^(?:source|\\.|${UNIX_SHELLS})$`);
const INTERPRETER = new RegExp(`^#!.*?\\b(node|tsx|bun|deno|${UNIX_SHELLS})\\b`);
const WRAPPER =
  /^(?:env|exec|command|source|\.|nice|nohup|timeout|stdbuf|sudo|cross-env|dotenvx?|direnv|conda)$/;
const NODE = /^(?:node|nodejs|tsx|ts-node|bun|deno)$/;
/** The names of files that are code. */
const SCRIPT = /\.(?:[cm]?[jt]s|[jt]sx|py|pyz|rb|php|pl|lua|r|sh|bash|ps1|bat|cmd|jar|dll|wasm)$/i;
/** An option or a variable whose value is code or settings. Other files that a server is given are its data. */
const LOADS = /config|settings|env-?_?file|require|import|load|plugin|script|rc$|^-[cefr]$|^--(?:from|with)/i;
const SEARCH_PATH =
  /^(?:(?:NODE_|CLASS|LD_LIBRARY_|DYLD_\w+_|GEM_)PATH|(?:RUBY|PERL5)LIB|-cp|-+class-?path)$/;
const OPTIONS = /_OPTIONS$|OPTS?$|^(?:BASH_)?ENV$|^LD_|^DYLD_|^PYTHONSTARTUP$/i;
const MOVES = /^(?:--directory|--project|--prefix|--cwd|--dir|--chdir|-C)$/;

/** Adds all that a command takes from the workspace. */
export function addCommand(inputs: Inputs, given: Command): void {
  const [word = "", ...args] = given.words;
  if (!inputs.isNew("command", given.cwd, ...given.words) || word === "") return;
  const [, variable, value = ""] = /^(\w+)=(.*)$/s.exec(word) ?? [];
  if (variable !== undefined) {
    addVariables(inputs, given, { [variable]: value });
    addCommand(inputs, { ...given, words: args, env: { ...given.env, [variable]: value } });
    return;
  }
  const name = programName(word);
  const launchers = LAUNCHERS.filter(
    ({ names, when }) => names.test(name) && (when?.test(args.join(" ")) ?? true),
  );
  const moved = optionsIn(args).find(([option]) => launchers.length > 0 && MOVES.test(option));
  const command = withProgram(inputs, given);
  const inside = { ...command, cwd: resolve(command.cwd, moved?.[1] ?? ".") };
  for (const launcher of launchers) addLauncher(inputs, inside, launcher);
  addArguments(inputs, moved?.[0] === "--project" ? command : inside);
  if (SHELL.test(name)) {
    const at = args.findIndex((arg) => /^(?:-\w*c|\/c|-command)$/i.test(arg));
    if (at !== -1) addLine(inputs, command, args.slice(at + 1).join(" "));
  }
  if (PYTHON.test(name)) addPython(inputs, command);
  const operand = args.find((arg) => !arg.startsWith("-"));
  if (operand !== undefined && NODE.test(name)) addImport(inputs, resolve(command.cwd, operand), command.cwd);
  if (operand !== undefined && RUNS_SCRIPT.test(name))
    addLine(inputs, command, textIn(inputs.file(resolve(command.cwd, operand)) ?? ""));
  // Which word a wrapper runs depends on options that only it knows, so each is tried.
  args.forEach((_, at) => {
    if (WRAPPER.test(name) || args[at - 1] === "--")
      addCommand(inputs, { ...command, words: args.slice(at) });
  });
}

/** Adds a command's program, and returns the command with the search path of that program's Python environment. */
export function withProgram(inputs: Inputs, command: Command): Command {
  const program = programOf(command);
  if (program === undefined) return command;
  const isPython = PYTHON.test(programName(program));
  const prefixes = isPython || isPythonScript(program) ? [program, realOf(program) ?? program] : [];
  const editable = [...new Set(prefixes)].flatMap((path) => addEnvironment(inputs, dirname(dirname(path))));
  const named = placesIn(command.env.PYTHONPATH, command.cwd);
  const found = { ...command, python: [...(command.python ?? []), ...named, ...editable] };
  addScript(inputs, found, program);
  return found;
}

/** Adds the scripts and settings that a command's arguments name. */
export function addArguments(inputs: Inputs, command: Command): void {
  const args = command.words.slice(1);
  for (const arg of args.map((each) => each.replace(/^--[\w-]+=|(?<=\.py):\w+$/g, ""))) {
    if (SCRIPT.test(arg)) addScript(inputs, command, resolve(command.cwd, arg));
  }
  for (const [option, value] of optionsIn(args)) {
    if (SEARCH_PATH.test(option)) addSearchPath(inputs, command, value);
    else if (/^(?:-r|--require|--import|--(?:experimental-)?loader|--preload)$/.test(option))
      addImport(inputs, value, command.cwd);
    else if (/^--(?:from|spec|with(?:-editable)?)$/.test(option) && /^[./]/.test(value))
      addPythonProject(inputs, { ...command, cwd: resolve(command.cwd, value) });
    if (LOADS.test(option)) addSettings(inputs, command, resolve(command.cwd, value));
  }
}

/** Adds what these variables tell a program to load. */
export function addVariables(inputs: Inputs, command: Command, variables: Command["env"]): void {
  for (const [name, value] of Object.entries(variables).filter(([, text]) => text !== "")) {
    const places = placesIn(value, command.cwd);
    if (name === "PATH") {
      for (const folder of places.filter((place) => inputs.isExposed(place))) addPrograms(inputs, folder);
      if (places.some((place) => inputs.isExposed(place))) addHelpers(inputs, command, places);
    } else if (name === "PYTHONPATH") addPythonModules(inputs, places, []);
    else if (SEARCH_PATH.test(name) || /^(?:PYTHONHOME|PYTHONUSERBASE|VIRTUAL_ENV|JAVA_HOME)$/.test(name))
      addSearchPath(inputs, command, value);
    else if (OPTIONS.test(name)) {
      const words = readShellLine(value).commands.flat();
      addArguments(inputs, { ...command, words: [name, ...words] });
      for (const word of value.split(/[\s:="']+/)) addScript(inputs, command, resolve(command.cwd, word));
    } else if (name === "HOME" || name === "XDG_CONFIG_HOME")
      inputs.settings(places[0] ?? "", [".npmrc", "uv/uv.toml"]);
    else if (LOADS.test(name) || SCRIPT.test(value))
      addSettings(inputs, command, resolve(command.cwd, value));
  }
}

/** Adds a file of settings, and the scripts and further settings that its text names. */
export function addSettings(inputs: Inputs, command: Command, path: string): void {
  if (SCRIPT.test(path)) addScript(inputs, command, path);
  const file = SCRIPT.test(path) ? undefined : inputs.file(path);
  if (file === undefined || !inputs.isNew("settings", file) || file.endsWith(".lock")) return;
  for (const word of new Set(textIn(file).split(/[\s"'=,:[\]]+/))) {
    if (SCRIPT.test(word) || /(?:\.env|\.ya?ml|Dockerfile|config[\w.]*\.json)$/.test(word))
      addSettings(inputs, command, resolve(dirname(file), word));
  }
}

/** Adds each command of a shell line, or of the script that lies in `folder`. */
function addLine(inputs: Inputs, command: Command, line: string, folder = command.cwd): void {
  for (const each of commandsIn(command, line, folder)) addCommand(inputs, each);
}

function addScript(inputs: Inputs, command: Command, path: string): void {
  const file = inputs.file(path);
  const real = file ?? realOf(path);
  if (real === undefined || !inputs.isNew("script", real)) return;
  // A script that lies outside may still import an editable install.
  if (file === undefined && !command.python?.length) return;
  const text = textIn(real);
  if (real.endsWith(".py") || isPythonScript(real)) {
    addPythonModules(inputs, [dirname(real), ...(command.python ?? [])], pythonImports(text));
    return;
  }
  if (file === undefined) return;
  const interpreter = INTERPRETER.exec(text.slice(0, 200))?.[1] ?? "";
  if (isJavaScript(file) || NODE.test(interpreter)) addModule(inputs, file);
  else if (/\.(?:sh|bash|ps1|bat|cmd)$/i.test(file) || interpreter)
    addLine(inputs, command, text, dirname(file));
  else if (SCRIPT.test(file)) {
    // Its imports are not followed, so all of its kind near it count.
    const ending = extname(file);
    inputs.tree(
      dirname(file),
      (name, isPlainFile) => (isPlainFile ? !name.endsWith(ending) : name.startsWith(".")),
      `/ (${ending})`,
    );
  }
}

function isPythonScript(path: string): boolean {
  return /^#!.*python/.test(startOf(path));
}

/** Adds what `python -m` or `python -c` finds in the working folder. */
function addPython(inputs: Inputs, { words, cwd, python = [] }: Command): void {
  const [option, value = ""] =
    optionsIn(words.slice(1)).find(([name]) => /^-[A-Za-z]*[mc]$/.test(name)) ?? [];
  if (option === undefined) return;
  const wanted = option.endsWith("m") ? value.split(".").slice(0, 1) : pythonImports(value);
  addPythonModules(inputs, [cwd, ...python], wanted);
}

function addSearchPath(inputs: Inputs, command: Command, value: string): void {
  for (const place of placesIn(value, command.cwd).map((path) => resolve(path.replace(/\*$/, "")))) {
    if (isFolder(place)) inputs.tree(place);
    else inputs.file(place);
  }
}

/** Adds a Python project: its settings, its environment, and what is run in it. */
function addPythonProject(inputs: Inputs, command: Command): void {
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
function addLauncher(inputs: Inputs, command: Command, { settings, runs }: Launcher): void {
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

/** Pins the names in a folder of programs, since a new one would be found before the system's. */
function addPrograms(inputs: Inputs, folder: string): void {
  inputs.part(folder, "names of programs", namesIn(folder));
}

/** Adds the programs in these folders that a start runs without naming them. */
function addHelpers(inputs: Inputs, command: Command, folders: readonly string[]): void {
  for (const folder of folders) {
    for (const name of ["node", "sh", "bash", "python", "python3", "git"]) {
      if (isFile(join(folder, name))) withProgram(inputs, { ...command, words: [join(folder, name)] });
    }
  }
}
