// What a Python program loads from the workspace. As for JavaScript, its text is searched, not parsed.
import { lstatSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { type Inputs, isFile, isFolder, namesIn, textIn } from "./inputs.js";

const MODULE_FILE = /^([A-Za-z_]\w*)(?:\.[\w-]+)?\.(?:pyc?|pyw|so|pyd)$/;
const IMPORT = /^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))/gm;
const COMPUTED_IMPORT = /\b(?:import_module|__import__|spec_from_file_location|run_module|run_path)\(/;
/** It is not read: a server with pinned code is told to keep its compiled files in the state folder. */
const COMPILED = "__pycache__";

/** Adds the modules of these names that lie in the folders of a search path, with all that they import. */
export function addPythonModules(inputs: Inputs, search: readonly string[], wanted: readonly string[]): void {
  const folders = [...new Set(search)].filter((folder) => inputs.isExposed(folder));
  const offered = folders.flatMap((folder) => {
    const modules = modulesIn(folder);
    // A new module here would be found before the standard library's of that name.
    const names = modules.map(({ entry }) => entry);
    inputs.part(folder, "names of Python modules", names);
    return modules.map((module) => ({ ...module, path: join(folder, module.entry) }));
  });
  const names = new Set([...wanted, "sitecustomize", "usercustomize"]);
  for (const name of names) {
    for (const { path } of offered.filter((module) => module.name === name || name === "*")) {
      const files = isFolder(path) ? inputs.tree(path, isNoPython, "/ (Python)") : [inputs.file(path) ?? ""];
      for (const imported of files.flatMap((file) => pythonImports(textIn(file)))) names.add(imported);
    }
  }
}

/** The top-level modules that a text imports, with `*` if it works a name out. */
export function pythonImports(text: string): string[] {
  // A backslash that ends a comment joins no lines, but a `#` may be in a string, so both readings are searched.
  // A statement may follow `;`, or the colon of a `try`.
  const named = [text, text.replace(/#.*/g, "")]
    .map((each) => each.replace(/\\(?:\r\n?|\n)|[\f\uFEFF]/g, " ").replace(/[;:]/g, "\n"))
    .flatMap((each) => [...each.matchAll(IMPORT)])
    .flatMap(([, from, list = ""]) =>
      from === undefined ? list.split(",").map((item) => item.trim().split(/[.\s]/)[0] ?? "") : [from],
    );
  return [...new Set(COMPUTED_IMPORT.test(text) ? [...named, "*"] : named)];
}

/** Adds the environment at `prefix` if it is in the workspace, and returns the folders of its editable installs. */
export function addEnvironment(inputs: Inputs, prefix: string): string[] {
  if (isFile(join(prefix, "pyvenv.cfg")) || isFolder(join(prefix, "conda-meta")))
    inputs.tree(prefix, (name) => name === COMPILED);
  const versions = namesIn(join(prefix, "lib")).filter((name) => name.startsWith("python"));
  const sites = [...versions.map((name) => join("lib", name)), "Lib"].map((lib) =>
    join(prefix, lib, "site-packages"),
  );
  return sites.flatMap((site) => namesIn(site).flatMap((name) => foldersNamedBy(site, name)));
}

function foldersNamedBy(site: string, name: string): string[] {
  if (name.endsWith(".pth")) {
    const lines = textIn(join(site, name)).split("\n");
    return lines.flatMap((line) => (line.trim() === "" ? [] : [resolve(site, line.trim())])).filter(isFolder);
  }
  if (!/^_+editable.*\.py$/.test(name)) return [];
  const quoted = Array.from(textIn(join(site, name)).matchAll(/'([^'\n]+)'/g), ([, text = ""]) => text);
  return quoted.filter((text) => isAbsolute(text)).map((path) => dirname(path));
}

function modulesIn(folder: string): { name: string; entry: string }[] {
  return namesIn(folder).flatMap((entry) => {
    const name = MODULE_FILE.exec(entry)?.[1] ?? (holdsPython(folder, entry) ? entry : undefined);
    return name === undefined ? [] : [{ name, entry }];
  });
}

/** Any folder can be imported, with or without an `__init__.py`. A link is taken for one unseen, since it may loop. */
function holdsPython(folder: string, entry: string): boolean {
  const path = join(folder, entry);
  if (!/^[A-Za-z_]\w*$/.test(entry) || entry === COMPILED || entry === "node_modules") return false;
  if (lstatSync(path).isSymbolicLink()) return isFolder(path);
  return namesIn(path).some((name) => MODULE_FILE.test(name) || holdsPython(path, name));
}

function isNoPython(name: string): boolean {
  return name === COMPILED || (name.includes(".") && !/\.(?:pyc?|pyw|so|pyd)$/.test(name));
}
