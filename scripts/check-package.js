// Packs the build once, and gives the tarball to publint and to attw.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const folder = mkdtempSync(join(tmpdir(), "mastbound-pack-"));
const run = (command, ...args) => execFileSync(command, args, { stdio: "inherit" });
try {
  // npm 10 runs `prepare` in spite of --ignore-scripts, which would build again.
  run("npm", "pack", "--silent", "--ignore-scripts", "--script-shell=true", "--pack-destination", folder);
  const tarball = join(folder, readdirSync(folder)[0]);
  run("node_modules/.bin/publint", "run", "--strict", tarball);
  run(
    "node_modules/.bin/attw",
    "--profile",
    "esm-only",
    "--no-definitely-typed",
    "--format",
    "ascii",
    tarball,
  );
} finally {
  rmSync(folder, { recursive: true });
}
