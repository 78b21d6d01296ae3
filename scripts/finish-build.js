import { chmodSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

const inCli = (name) => fileURLToPath(new URL(`../dist/cli/${name}`, import.meta.url));

// tsc writes plain files, and the bin must be executable for `npx mastbound` inside a checkout.
chmodSync(inCli("main.js"), 0o755);

// A client starts its hook twice for each call, and loading hundreds of modules would be most of that time.
await build({
  input: inCli("hook-main.js"),
  platform: "node",
  // What is left out is loaded from its own files: SQLite is native, and few hooks need PostgreSQL.
  external: ["better-sqlite3", "./postgres.js"],
  output: {
    file: inCli("hook-bundle.cjs"),
    format: "cjs",
    codeSplitting: false,
    dynamicImportInCjs: false,
  },
});
