// A checkpoint of 50,000 files after one has changed, beside `git status` of the same files.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { undoLogIn } from "../dist/sandbox/undo/log.js";
import { inScratch, median, timed } from "./measure.js";

const [FOLDERS, FILES] = [2500, 20];
const ROUNDS = 21;

export function measure() {
  return inScratch(async (scratch) => {
    const [cwd, home] = ["project", "state"].map((name) => join(realpathSync(scratch), name));
    const folderOf = (number) => join(cwd, `package-${number % 50}`, `part-${number}`);
    mkdirSync(home);
    for (let folder = 0; folder < FOLDERS; folder += 1) {
      mkdirSync(folderOf(folder), { recursive: true });
      for (let file = 0; file < FILES; file += 1)
        writeFileSync(join(folderOf(folder), `${file}.js`), `// ${folder} ${file}\n`.repeat(100));
    }
    const settings = ["user.name=Ann", "user.email=ann@example.com", "gc.auto=0"].flatMap((one) => [
      "-c",
      one,
    ]);
    const git = (...words) =>
      execFileSync("git", [...settings, ...words], { cwd, env: { PATH: process.env.PATH } });
    // Git reads again every file that is as new as its index.
    await sleep(1100);
    git("init", "-qb", "main");
    const adding = await timed(() => git("add", "-A"));
    git("commit", "-qm", "Start");

    const log = undoLogIn(home);
    const step = {
      project: "",
      agent: "assistant",
      workspace: [cwd],
      scope: "workspace",
      call: "1",
      marked: true,
    };
    const first = await timed(() => log.begin({ ...step, run: "first" }));
    const [ours, status] = [[], []];
    for (let round = 0; round < ROUNDS; round += 1) {
      appendFileSync(join(folderOf(round), "0.js"), "// changed\n");
      status.push(await timed(() => git("status")));
      ours.push(await timed(() => log.begin({ ...step, run: `run-${round}` })));
    }
    return [
      {
        name: "a checkpoint of 50,000 files, to git status",
        ours: median(ours),
        peer: median(status),
        unit: "ms",
        atMost: 2,
      },
      { name: "the first checkpoint, to git add", ours: first, peer: adding, unit: "ms" },
    ];
  });
}
