import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

const inCli = (name) => fileURLToPath(new URL(`../dist/cli/${name}`, import.meta.url));

// tsc writes plain files, and the bin must be executable for `npx mastbound` inside a checkout.
chmodSync(inCli("main.js"), 0o755);

// A client starts its hook twice for each call, and loading hundreds of modules would be most of that time.
const { output } = await build({
  input: inCli("hook-main.js"),
  platform: "node",
  // It comes with the printing of errors, and a hook draws no table.
  treeshake: { moduleSideEffects: [{ test: /cli-table3/, sideEffects: false }] },
  // What is left out is loaded from its own files: SQLite is native, and few hooks need PostgreSQL.
  external: ["better-sqlite3", "./postgres.js"],
  output: {
    file: inCli("hook-bundle.cjs"),
    format: "cjs",
    codeSplitting: false,
    dynamicImportInCjs: false,
    minify: { mangle: { keepNames: true }, codegen: { asciiOnly: true } },
  },
});

// The bundle is a copy of its packages, so it carries their licences.
const packages = output[0].moduleIds.flatMap(
  (id) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? [],
);
const licences = [...new Set(packages)].sort().map((folder) => {
  const { name, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
  return [`${name} (${license})`, ...files.map((file) => readFileSync(join(folder, file), "utf8"))].join(
    "\n\n",
  );
});
writeFileSync(inCli("hook-bundle.licences.txt"), licences.join("\n\n"));
