// `mastbound exec` of `true` in a small git repository, beside a Node that does nothing.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inScratch, median, timed } from "./measure.js";

const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const ROUNDS = 31;

export function measure() {
  return inScratch(async (folder) => {
    const cwd = join(folder, "project");
    const options = { cwd, env: { PATH: process.env.PATH, MASTBOUND_HOME: join(folder, "state") } };
    const node = (...args) => execFileSync(process.execPath, args, options);
    mkdirSync(cwd);
    for (let file = 0; file < 200; file += 1) writeFileSync(join(cwd, `${file}.txt`), `${file}\n`);
    node(CLI, "init", "--preset", "coding", "--yes");
    execFileSync("sh", ["-c", "git init -q && git add -A"], options);
    const [bare, ours] = [[], []];
    for (let round = 0; round < ROUNDS; round += 1) {
      bare.push(await timed(() => node("-e", "0")));
      ours.push(await timed(() => node(CLI, "exec", "--agent", "assistant", "--", "true")));
    }
    return [
      { name: "exec of true, to node -e 0", ours: median(ours), peer: median(bare), unit: "ms", atMost: 5 },
    ];
  });
}
