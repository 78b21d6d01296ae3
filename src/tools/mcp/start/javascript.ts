// What a JavaScript or TypeScript program loads. Its text is searched, not parsed: to pin too much is the safe mistake.
import { isBuiltin } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { parse } from "jsonc-parser";
import { isObject, type JsonObject } from "../../../core/gate/json.js";
import { foldersFrom, type Inputs, isFile, isFolder, realOf, textIn } from "./inputs.js";

const ENDINGS = [".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".json", ".node"];
/** Some servers keep their data or logs in their own package, so only such files of it count. */
export const LOADABLE =
  /\.(?:[cm]?[jt]sx?|json|ya?ml|toml|node|wasm|sh|py|so[.\d]*|dylib|dll|exe|cmd|jar|bin)$/i;
const IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`]([^"'`\s$]{1,300})["'`]/g;
const COMPUTED_IMPORT = /\b(?:import|require)\((?!\s{0,200}(?:\)|["'`][^"'`\n$]{0,300}["'`]\s{0,200}[,)]))/;
/** The keys of a `package.json` that choose what is loaded or run. Versions and most scripts choose nothing. */
const CHOOSING = "type main exports imports bin directories workspaces packageManager devEngines pnpm volta";

/** Whether a file's name is that of JavaScript or TypeScript. */
export function isJavaScript(path: string): boolean {
  return /\.(?:[cm]?[jt]s|[jt]sx)$/i.test(path);
}

/** The `package.json` of a folder. One that is missing or broken has no keys. */
export function manifestIn(folder: string): JsonObject {
  const data = parse(textIn(join(folder, "package.json")).replace(/^\uFEFF/, ""));
  return isObject(data) ? data : {};
}

/** Adds what matters of each `package.json` in a folder and above it. */
export function addManifests(inputs: Inputs, folder: string): void {
  for (const each of foldersFrom(folder).filter((one) => inputs.isNew("manifest", one))) {
    const manifest = manifestIn(each);
    const keys = CHOOSING.split(" ").filter((key) => key in manifest);
    const chosen = keys.map((key) => [key, manifest[key]]);
    inputs.part(join(each, "package.json"), "entry points", chosen);
  }
}

/** Adds a module, and all that it imports. */
export function addModule(inputs: Inputs, path: string): void {
  for (const queue = [path]; queue.length > 0; ) {
    const file = inputs.file(queue.pop() ?? "");
    if (file === undefined || !inputs.isNew("module", file) || /\.(?:json|node)$/.test(file)) continue;
    const installed = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^.\\/][^\\/]*(?=[\\/])/.exec(file);
    if (installed) addPackageAt(inputs, installed[0]);
    else for (const imported of importsOf(inputs, file)) queue.push(imported);
  }
}

/** Adds whatever this specifier could stand for in a folder. */
export function addImport(inputs: Inputs, specifier: string, folder: string): void {
  for (const file of [...filesFor(resolve(folder, specifier)), ...resolved(inputs, specifier, folder)])
    addModule(inputs, file);
}

/** Where a package would be found from a folder, if it is installed. */
export function packageFrom(folder: string, name: string): string | undefined {
  return foldersFrom(folder)
    .map((each) => join(each, "node_modules", name))
    .find(isFolder);
}

/** The package's name in a specifier, or in what `npx` is given: without a path or a version. */
export function packageName(specifier: string): string {
  return /^(?:@[^/]+\/)?[^/@]*/.exec(specifier.replace(/^npm:/, ""))?.[0] ?? "";
}

function importsOf(inputs: Inputs, file: string): string[] {
  const [folder, text] = [dirname(file), textIn(file)];
  addManifests(inputs, folder);
  const specifiers = [...new Set(Array.from(text.matchAll(IMPORT), ([, specifier = ""]) => specifier))];
  const typed = /\.[cm]?tsx?$/.test(file) ? ["tsconfig.json", "deno.json", "deno.jsonc"] : [];
  // An alias can lead anywhere in its project, and a computed name anywhere near the file that computes it.
  const aliasing = inputs
    .settings(folder, typed)
    .filter((one) => /"(?:paths|baseUrl|imports)"/.test(textIn(one)));
  const own = foldersFrom(folder).find((each) => isFile(join(each, "package.json"))) ?? folder;
  const isOwn = (specifier: string) =>
    specifier.startsWith("#") || packageName(specifier) === manifestIn(own).name;
  const wholes = [
    ...aliasing.map((one) => dirname(one)),
    ...(specifiers.some(isOwn) ? [own] : []),
    ...(COMPUTED_IMPORT.test(text) ? [folder] : []),
  ];
  return [
    ...specifiers.flatMap((specifier) => resolved(inputs, specifier, folder)),
    ...wholes.flatMap((whole) => inputs.tree(whole, isNoSource, "/ (sources)").filter(isJavaScript)),
  ];
}

function isNoSource(name: string, isFile: boolean): boolean {
  if (name.startsWith(".") || name === "node_modules") return true;
  return isFile && name.includes(".") && !isJavaScript(name) && !name.endsWith(".node");
}

/** The project's own files that a specifier may stand for. A package is added on the spot. */
function resolved(inputs: Inputs, specifier: string, folder: string): string[] {
  if (isBuiltin(specifier)) return [];
  if (/^(?:\.|\/|file:)/.test(specifier)) {
    const path = resolve(folder, specifier.replace(/^file:(?:\/\/)?/, ""));
    if (isFolder(path)) addManifests(inputs, path);
    return filesFor(path);
  }
  addPackage(inputs, packageName(specifier), folder);
  return [];
}

function filesFor(path: string): string[] {
  const { main } = manifestIn(path);
  const mains = typeof main === "string" ? [join(path, main), join(path, main, "index")] : [];
  const stems = [path.replace(/\.[cm]?js$/, ""), path, join(path, "index"), ...mains];
  return [path, ...mains, ...stems.flatMap((stem) => ENDINGS.map((ending) => stem + ending))].filter(isFile);
}

/** Node tries `node_modules/NAME.js` before the folder, and goes on upwards if the folder lacks the file. */
function addPackage(inputs: Inputs, name: string, folder: string): void {
  for (const each of name === "" ? [] : foldersFrom(folder)) {
    const path = join(each, "node_modules", name);
    if (!inputs.isNew("installed", path) || !isFolder(dirname(path))) continue;
    for (const ending of ["", ".js", ".json", ".node"]) inputs.file(path + ending);
    if (isFolder(path)) addPackageAt(inputs, path);
  }
}

/** Adds a whole package, and those that it depends on. */
export function addPackageAt(inputs: Inputs, path: string): void {
  const real = realOf(path);
  if (real === undefined || !inputs.isNew("package", path) || !inputs.isExposed(path)) return;
  const isInstalled = foldersFrom(real).some((folder) => basename(folder) === "node_modules");
  inputs.tree(path, (name, isFile) =>
    isFile ? name.includes(".") && !LOADABLE.test(name) : name === "node_modules" && !isInstalled,
  );
  const manifest = manifestIn(real);
  const lists = ["dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta"];
  for (const list of lists.map((key) => manifest[key])) {
    for (const name of isObject(list) ? Object.keys(list) : []) addPackage(inputs, name, real);
  }
}
