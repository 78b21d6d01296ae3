// Imports point down. This fails on any import that points another way, on any circle, and on anything impure in the gate.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

/** From the bottom. A folder may import those in the layers before its own. */
const LAYERS = [
  ["core"],
  ["platform"],
  ["config", "store"],
  ["editing", "auth"],
  ["sandbox", "models", "audit"],
  ["tools", "oversight", "analysis"],
  ["host", "replies"],
  ["runner"],
  ["doors"],
  ["setup"],
  ["cli", "index"],
];

/** What the pure folders may import, besides themselves. */
const PURE = { "core/fence": [], "core/gate": ["core/fence"] };
const AMBIENT = /\b(?:Date|process|fetch|globalThis|setTimeout|performance|crypto)\s*[.(]|Math\.random/;
const IMPORT = /(?:\bfrom|^import|\bimport\s*\()\s*"([^"\s]+)"/gm;

const root = process.argv[2] ?? "src";
const nameOf = (file) => relative(root, file).split(sep).join("/");
const folderOf = (name) => name.split(/[/.]/)[0];
const layerOf = (name) => LAYERS.findIndex((layer) => layer.includes(folderOf(name)));

function read(name) {
  const text = readFileSync(join(root, name), "utf8");
  const imports = Array.from(text.matchAll(IMPORT), ([, specifier]) => ({
    specifier,
    target: specifier.startsWith(".")
      ? nameOf(join(root, dirname(name), specifier)).replace(/\.js$/, ".ts")
      : undefined,
  }));
  return { text, imports };
}

function faultsIn(name, { text, imports }) {
  if (layerOf(name) === -1) return [`${folderOf(name)} has no place in the layers`];
  const pure = Object.keys(PURE).find((folder) => name.startsWith(`${folder}/`));
  const faults =
    pure && AMBIENT.test(text) ? [`${pure} is pure, and may not use ${AMBIENT.exec(text)[0]}`] : [];
  if (name !== "core/installation.ts" && /new URL\("[^"]*", import\.meta\.url/.test(text))
    faults.push("a bundled module is not where its source is: find files from PACKAGE_FOLDER");
  for (const { specifier, target } of imports) {
    const isAllowed = pure
      ? [pure, ...PURE[pure]].some((folder) => target?.startsWith(`${folder}/`))
      : target === undefined || folderOf(target) === folderOf(name) || layerOf(target) < layerOf(name);
    if (!isAllowed) faults.push(`${pure ?? folderOf(name)} may not import ${target ?? specifier}`);
  }
  return faults;
}

/** One fault for each import that closes a circle, types and lazy imports included. */
function circlesIn(modules) {
  const [done, faults] = [new Set(), []];
  const visit = (name, path) => {
    if (path.includes(name)) faults.push(`${path.at(-1)}: its import of ${name} closes a circle`);
    if (done.has(name)) return;
    done.add(name);
    for (const { target } of modules.get(name)?.imports ?? []) if (target) visit(target, [...path, name]);
  };
  for (const name of modules.keys()) visit(name, []);
  return faults;
}

const names = readdirSync(root, { recursive: true }).filter((name) => name.endsWith(".ts"));
const modules = new Map(names.sort().map((name) => [nameOf(join(root, name)), read(name)]));
const found = [...modules].flatMap(([name, module]) =>
  faultsIn(name, module).map((fault) => `${name}: ${fault}`),
);
const faults = [...found, ...circlesIn(modules)];
console.log(faults.length > 0 ? faults.join("\n") : `Imports point down in ${names.length} files.`);
process.exitCode = faults.length > 0 ? 1 : 0;
