// Node takes longer to load hundreds of small modules than a command takes to do its work, so the command line and
// the hook are bundled from what tsc wrote. The library is not: its users share its dependencies.
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

/** How the names start of the dependencies that most commands load. The others stay outside. */
const BUNDLED = [
  "@exodus/bytes",
  "@modelcontextprotocol/",
  "@opentelemetry/api",
  "commander",
  "cross-spawn",
  "diff",
  "email-addresses",
  "env-paths",
  "hono",
  "jsonc-parser",
  "kysely",
  "linkify-it",
  "parse-duration",
  "safe-stable-stringify",
  "semver",
  "smol-toml",
  "string-width",
  "tlds",
  "toml-eslint-parser",
  "unbash",
  "which",
  "yaml",
  "zod",
];

const inDist = (name) => fileURLToPath(new URL(`../dist/${name}`, import.meta.url));
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
const outside = Object.keys(manifestIn(inDist("..")).dependencies).filter(
  (name) => !BUNDLED.some((start) => name.startsWith(start)),
);

// Each part stands two folders below the package, as `core/installation.js` expects.
rmSync(inDist("parts"), { recursive: true, force: true });
const commands = await build({
  input: inDist("cli/main.js"),
  platform: "node",
  external: (id) => outside.some((name) => id === name || id.startsWith(`${name}/`)),
  // The `main` of jsonc-parser loads its files in a way that no bundler can follow.
  resolve: { mainFields: ["module", "main"] },
  output: {
    dir: inDist(""),
    entryFileNames: "cli/main.js",
    chunkFileNames: "parts/[name]-[hash].js",
    comments: false,
  },
});
chmodSync(inDist("cli/main.js"), 0o755);

// A client starts its hook twice for each call, and `exec` for each command, so each is one file, whose compiled code can be cached.
const oneFile = (name) =>
  build({
    input: inDist(`cli/${name}-main.js`),
    platform: "node",
    // It comes with the printing of errors, and a hook draws no table.
    treeshake: { moduleSideEffects: [{ test: /string-width|emoji-regex|strip-ansi/, sideEffects: false }] },
    // What is left out is loaded from its own files: SQLite is native, and few hooks need PostgreSQL.
    external: ["better-sqlite3", "pg", inDist("host/planning.js")],
    output: {
      file: inDist(`cli/${name}-bundle.cjs`),
      format: "cjs",
      codeSplitting: false,
      dynamicImportInCjs: false,
      minify: { mangle: { keepNames: true }, codegen: { asciiOnly: true } },
    },
  });
const [hook, exec] = [await oneFile("hook"), await oneFile("exec")];
await build({
  input: inDist("cli/exec-client.js"),
  platform: "node",
  output: { file: inDist("cli/exec-client.cjs"), format: "cjs", comments: false },
});
for (const name of ["clean-start.sh", "hook.sh"])
  copyFileSync(inDist(`../src/cli/${name}`), inDist(`cli/${name}`));

// A desktop cell's image takes its helper as one file.
const helper = await build({
  input: inDist("tools/desktop/guest/helper.js"),
  platform: "node",
  output: { file: inDist("cell/helper.cjs"), format: "cjs", codeSplitting: false },
});

// The sandbox has nothing of this package but the shim that stands in git's place.
const shim = await build({
  input: inDist("sandbox/git/inside/shim.js"),
  platform: "node",
  output: { file: inDist("git/shim.cjs"), format: "cjs", codeSplitting: false },
});

// A bundle is a copy of its packages, so it carries their licences.
const packages = [...commands.output, ...hook.output, ...exec.output, ...helper.output, ...shim.output]
  .flatMap(({ moduleIds }) => moduleIds)
  .flatMap((id) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? []);
const licences = [...new Set(packages)].sort().map((folder) => {
  const { name, version, license } = manifestIn(folder);
  const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), "utf8"));
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
});
writeFileSync(inDist("bundled-licences.txt"), licences.join("\n\n"));
