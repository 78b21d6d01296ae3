// A run that changes files, and its undo. Each is killed half way, and the folder must still come back whole.
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { apiSession, insist, send, until } from "./doors.js";
import { Player } from "./session.js";

const PATH = "/api/console/undo";

/** What the run puts at each name. Its last write is killed before it can report. */
const WRITES = Object.entries({ edited: "file", removed: "nothing", swapped: "folder", "new/deep": "file" });

/** An undo of `WRITES` changes the disk at least this often. */
const UNDO_STEPS = 13;

/** Each entry below a folder, with its mode and content. */
export function treeOf(folder) {
  const entries = readdirSync(folder, { recursive: true }).sort();
  return Object.fromEntries(
    entries.map((name) => {
      const stats = lstatSync(join(folder, name));
      return [name, `${stats.mode.toString(8)} ${stats.isFile() ? readFileSync(join(folder, name)) : ""}`];
    }),
  );
}

/** Starts a marked run that changes a new folder. Returns it with its last write still to be made. */
export async function startWriting(scene, number) {
  const folder = join(scene.world.project, "work", `${number}`);
  mkdirSync(join(folder, "removed"), { recursive: true });
  for (const name of ["edited", "swapped", "untouched", "removed/inner"])
    writeFileSync(join(folder, name), `the person's ${name}, number ${number}`);
  symlinkSync("inner", join(folder, "removed/link"));
  chmodSync(join(folder, "edited"), 0o755);
  const before = treeOf(folder);

  const door = await apiSession(scene, "keeper");
  const player = new Player(scene, door, `writer-${number}`);
  await until("a mark", async () => (await player.call(player.prepare("mail.read"))).status === "done");
  const writes = WRITES.map((_, at) => WRITES[(at + number) % WRITES.length]).map(([name, form]) =>
    player.prepare("mail.write", { path: join(folder, name), form }),
  );
  const last = writes.pop();
  for (const write of writes) await player.call(write);
  return { number, run: door.run, folder, before, player, last };
}

/** Has a replica die in the middle of a run's undo. */
export async function killInUndo(scene, victim, { number, run }) {
  const { seal } = await preview(scene, run);
  // Both the step and what follows it take turns, and 13 is odd, so every pair comes up.
  await victim.dieAtChange(1 + ((number + 5) % UNDO_STEPS), () =>
    send(victim, scene.browser, PATH, { run, all: false, seal }),
  );
}

/** Finishes an undo that was killed, or takes it back. Returns how the folder should be and how it is. */
export async function recover(scene, { number, run, folder, before }, written) {
  const takesBack = number % 2 === 0;
  const target = takesBack ? (await preview(scene, run)).undone_by[0] : run;
  await until("an undo", async () => {
    const { seal, changes } = await preview(scene, target);
    if (changes.length === 0) return true;
    return (await insist(scene, scene.browser, PATH, { run: target, all: false, seal })).http === 200;
  });
  return { run, folder, takesBack, expected: takesBack ? written : before, found: treeOf(folder) };
}

async function preview(scene, run) {
  return (await insist(scene, scene.browser, `${PATH}?run=${run}`)).undo;
}
