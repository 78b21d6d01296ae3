// Most of a kill's cost is the restart, and most of that is compiling. So a long storm starts its replicas as
// the hook starts: from one file of the built code, with V8's cache of it. `node quick-start.js serve …`.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Script } from "node:vm";

const PROGRAM = new URL("../../dist/cli/program.js", import.meta.url);

/** Bundles the command line into a folder, and returns how to start it. */
export async function quickStartIn(folder) {
  const { build } = await import("rolldown");
  const file = join(folder, "mastbound.cjs");
  await build({
    input: PROGRAM.pathname,
    platform: "node",
    logLevel: "silent",
    // These are native, start workers from their own files, or are never loaded in a storm.
    external: [
      "better-sqlite3",
      "koffi",
      "pg-native",
      "piscina",
      "pino",
      "@jellybrick/dbus-next",
      "nodemailer",
    ],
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
  // A replica lives for a few dozen calls, which is too few to repay optimizing or helper threads.
  const flags = ["--no-opt", "--single-threaded", "--no-flush-bytecode"];
  return { main: new URL(import.meta.url).pathname, flags, env: { STRESS_BUNDLE: file } };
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
