// Most of a kill's cost is the restart, and most of that is compiling. So a long storm starts its replicas as
// the hook starts: from one file of the built code, with V8's cache of it. `node quick-start.js serve …`.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Script } from "node:vm";

const PROGRAM = new URL("../../dist/cli/program.js", import.meta.url);
const UNBUNDLED =
  /^(better-sqlite3|koffi|pg-native|pino|prom-client|html-to-text|@jellybrick|@pydantic|@peculiar)/;

/** A replica lives for a few dozen requests, which is too few to repay optimizing, helper threads or collecting. */
const FLAGS = [
  ...["--no-opt", "--no-sparkplug", "--liftoff-only", "--single-threaded", "--no-flush-bytecode"],
  ...["--min-semi-space-size=32", "--max-semi-space-size=32", "--initial-old-space-size=128"],
];

/** Bundles the command line into a folder, and returns how to start it. */
export async function quickStartIn(folder) {
  const { build } = await import("rolldown");
  const file = join(folder, "mastbound.cjs");
  await build({
    input: PROGRAM.pathname,
    platform: "node",
    logLevel: "silent",
    // SQLite and koffi are native. The rest, with the other commands, is never loaded in a storm.
    external: (id, importer) =>
      UNBUNDLED.test(id) ||
      (importer === PROGRAM.pathname && id.startsWith("./") && !/serve\/index|output/.test(id)),
    resolve: { mainFields: ["module", "main"] },
    transform: { define: { "import.meta.url": JSON.stringify(PROGRAM.href) } },
    output: {
      file,
      format: "cjs",
      codeSplitting: false,
      dynamicImportInCjs: false,
      minify: { mangle: { keepNames: true }, codegen: { asciiOnly: true } },
    },
  });
  return { main: new URL(import.meta.url).pathname, flags: FLAGS, env: { STRESS_BUNDLE: file } };
}

const bundle = process.env.STRESS_BUNDLE;
if (bundle) {
  const cache = `${bundle}.cache`;
  const script = new Script(
    `(function (exports, require, __filename, __dirname) {${readFileSync(bundle, "latin1")}\n})`,
    {
      filename: bundle,
      cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
    },
  );
  // The replica that is never killed is measured now and then, by when it has compiled all that a call needs.
  process.on("message", ({ measure }) => {
    if (!measure) return;
    writeFileSync(`${cache}.new`, script.createCachedData());
    renameSync(`${cache}.new`, cache);
  });
  process.channel.unref();
  const program = {};
  script.runInThisContext()(program, createRequire(PROGRAM), bundle, dirname(bundle));
  program.runCommand(process.argv.slice(2));
}
