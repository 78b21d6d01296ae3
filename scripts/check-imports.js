// Imports point down. This fails on any import that points another way, and on anything impure in the core.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

const CORE = ["base", "config", "ledger", "gate", "fence"];
const FEATURES = ["analysis", "people", "tools", "models", "oversight", "setup", "sandbox"];

/** What each folder may import, besides itself. */
const MAY_IMPORT = {
  fence: [],
  gate: ["fence"],
  base: ["gate"],
  config: ["base", "gate", "fence"],
  ledger: ["base", "gate", "fence"],
  guard: CORE,
  ...Object.fromEntries(FEATURES.map((feature) => [feature, CORE])),
  doors: ["guard", ...CORE],
  app: ["doors", "guard", ...FEATURES, ...CORE],
  cli: ["app", "guard", ...FEATURES, ...CORE],
  // The package's entry point: it opens a guard through app, and exports the types and the error of its door.
  "index.ts": ["app", "doors", "base", "fence", "gate"],
};

const PURE = ["gate", "fence"];
const AMBIENT = /\b(?:Date|process|fetch|globalThis|setTimeout|performance|crypto)\s*[.(]|Math\.random/;
const IMPORT = /(?:\bfrom|^import|\bimport\s*\()\s*"([^"\s]+)"/gm;

const root = process.argv[2] ?? "src";
const folderOf = (file) => relative(root, file).split(sep)[0];

function faultsIn(file) {
  const text = readFileSync(file, "utf8");
  const folder = folderOf(file);
  const pure = PURE.includes(folder);
  if (!Object.hasOwn(MAY_IMPORT, folder)) return [`${folder} has no place in the layers`];
  const faults =
    pure && AMBIENT.test(text) ? [`${folder} is pure, and may not use ${AMBIENT.exec(text)[0]}`] : [];
  if (folder !== "base" && /new URL\("[^"]*", import\.meta\.url/.test(text))
    faults.push("a bundled module is not where its source is: find files from PACKAGE_FOLDER");
  for (const [, specifier] of text.matchAll(IMPORT)) {
    const target = specifier.startsWith(".") ? folderOf(join(dirname(file), specifier)) : undefined;
    if (target === undefined ? pure : target !== folder && !MAY_IMPORT[folder].includes(target)) {
      faults.push(`${folder} may not import ${specifier}`);
    }
  }
  return faults;
}

const files = readdirSync(root, { recursive: true }).filter((name) => name.endsWith(".ts"));
const faults = files.flatMap((name) =>
  faultsIn(join(root, name)).map((fault) => `${join(root, name)}: ${fault}`),
);
console.log(faults.length > 0 ? faults.join("\n") : `Imports point down in ${files.length} files.`);
process.exitCode = faults.length > 0 ? 1 : 0;
