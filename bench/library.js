// Wrapped functions, with and without a wait for the disk, beside one bare synced SQLite commit on the same disk.
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import Database from "better-sqlite3";
import { openGuard } from "../dist/index.js";
import { inScratch, median, timed } from "./measure.js";

const ROUNDS = 20;
const CALLS = 200;
const WARM_ROUNDS = 5;

export function measure() {
  return inScratch(async (folder) => {
    const budget = { steps: 1e6, tool_calls: 1e6, duration: "1h" };
    const permits = [{ tools: "mail.read", args: "any" }];
    const agent = { name: "bench", kind: "task", purpose: "Be measured", budget, permits };
    const guard = await openGuard({ agent, store: { home: join(folder, "state") } });
    const read = guard.wrap(
      { name: "mail.read", effects: ["read_private"], content: "all" },
      ({ id }) => `Mail ${id}`,
    );
    const plain = guard.wrap(
      { name: "mail.status", effects: ["read_public"], content: "all" },
      ({ id }) => `Status ${id}`,
    );
    const run = await guard.start({ owner: "bench", history: "empty" });

    const db = new Database(join(folder, "bare.db"));
    db.pragma("journal_mode = wal");
    db.pragma("synchronous = full");
    db.exec("create table records (id integer primary key, body text)");
    const insert = db.prepare("insert into records (body) values (?)");

    const calling = (wrapped) => async (id) => {
      const { status, text } = await wrapped(run, { id });
      if (status !== "done") throw new Error(text);
      // Work that the call put off is part of its cost.
      await nextTurn();
    };
    const sides = {
      read: calling(plain),
      synced: calling(read),
      peer: (id) => insert.run(JSON.stringify({ tool: "mail.read", id })),
    };
    const times = { read: [], synced: [], peer: [] };
    for (let round = 0; round < ROUNDS; round += 1) {
      for (const [side, call] of Object.entries(sides)) {
        for (let id = 0; id < CALLS; id += 1) {
          const took = await timed(() => call(id));
          if (round >= WARM_ROUNDS) times[side].push(took);
        }
      }
    }
    db.close();
    await guard.close();
    const beside = { peer: median(times.peer), unit: "ms", atMost: 2.5 };
    return [
      { name: "a library read's p50, beside a synced SQLite commit", ours: median(times.read), ...beside },
      { name: "a high-impact library call's p50, likewise", ours: median(times.synced), ...beside },
    ];
  });
}
