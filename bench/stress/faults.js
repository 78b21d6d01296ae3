// What is done to the fleet while the sessions play.
import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { apiSession, newKey, send, until } from "./doors.js";
import { Player } from "./session.js";
import { killInUndo, recover, startWriting, treeOf } from "./undo.js";

/** The most milliseconds by which a kill follows the start of its calls. */
const LONGEST_DELAY = 500;

/** Holds the sessions back until a fault is ready, so that each one strikes under load, however slow the machine. */
export class Pace {
  made = 0;
  #allowed = 0;
  #changed = () => {};
  #change;

  constructor() {
    this.#tell();
  }

  async take(calls) {
    while (this.made >= this.#allowed) await this.#change;
    this.made += calls;
    this.#tell();
  }

  /** Lets this many more calls go, and returns when half of them have. */
  async release(calls) {
    const half = this.#allowed + calls / 2;
    this.#allowed += calls;
    this.#tell();
    while (this.made < half && half < Infinity) await this.#change;
  }

  #tell() {
    this.#changed();
    this.#change = new Promise((resolve) => {
      this.#changed = resolve;
    });
  }
}

/** Each fault is given `underLoad`, which returns when calls are in flight. */
export async function faultsOf(scene, { cluster, disk }) {
  const { fleet, world, token, troubles, struck, undos, crashes } = scene;
  const door = await apiSession(scene, "keeper");
  const keeper = new Player(scene, door, "keeper");
  const retrying = [];
  /** One try at one replica, with no retry elsewhere. */
  const probe = async (replica) => {
    const call = keeper.prepare("desk.look");
    const body = { tool: call.tool, args: call.args };
    const reply = await send(replica, token, `/api/v1/runs/${door.run}/calls`, body, newKey());
    const trouble = reply.error?.message ?? reply.reason;
    if (trouble) troubles.push(trouble);
    call.told.push(trouble ? "failed" : reply.status === "done" ? "done" : "unknown");
    return trouble ?? reply.status;
  };
  const everyReplicaSays = (words) =>
    Promise.all(
      fleet.replicas.map((replica) =>
        until(`"${words}"`, async () => (await probe(replica))?.includes(words), 50),
      ),
    );
  // The first replica is spared, so that its memory is that of the whole run.
  const nextVictim = () => fleet.replicas[1 + (struck.kills % (fleet.replicas.length - 1))];
  /** One call is surely between its record and its result. The others are wherever they happen to be. */
  const killDuring = async (player, bait, underLoad) => {
    const victim = nextVictim();
    bait.args.hangs = true;
    retrying.push(player.call(bait, victim));
    await until("the tool to be reached", () => world.hasSeen(bait.args.id) || bait.told.length > 0, 20);
    await underLoad();
    // A victim is new and slow. Twice the spared replica's latency lets the kill find its calls at every step.
    await sleep(Math.random() * Math.min(2 * fleet.replicas[0].latency, LONGEST_DELAY));
    struck.requests += victim.pending;
    await victim.kill();
    struck.kills += 1;
    await victim.start();
  };
  let writing;
  return {
    kill: (underLoad) =>
      killDuring(keeper, keeper.prepare(struck.kills % 3 ? "desk.look" : "mail.look"), underLoad),
    async write(underLoad) {
      writing = await startWriting(scene, undos.length);
      await killDuring(writing.player, writing.last, underLoad);
    },
    /** Kills the undo of the latest `write`. */
    async undo(underLoad) {
      const victim = nextVictim();
      const written = treeOf(writing.folder);
      await underLoad();
      await killInUndo(scene, victim, writing);
      struck.requests += 1;
      struck.kills += 1;
      await victim.start();
      undos.push(await recover(scene, writing, written));
    },
    async cut(underLoad) {
      await underLoad();
      struck.connections += await cluster.cut();
      await everyReplicaSays("done");
    },
    async crash(underLoad) {
      await underLoad();
      const from = Date.now();
      await cluster.crash();
      await everyReplicaSays("cannot be reached").finally(cluster.start);
      crashes.push({ from, to: Date.now() });
      await everyReplicaSays("done");
    },
    async fill(underLoad) {
      await underLoad();
      const filler = join(disk, "filler");
      const refilling = setInterval(() => fill(filler), 20);
      await everyReplicaSays("no room on its disk").finally(() => clearInterval(refilling));
      rmSync(filler);
      struck.fills += 1;
      await everyReplicaSays("done");
    },
    async end() {
      await everyReplicaSays("done");
      await Promise.all(retrying);
    },
  };
}

function fill(file) {
  const descriptor = openSync(file, "a");
  const block = Buffer.alloc(1 << 16);
  try {
    for (;;) writeSync(descriptor, block);
  } catch (error) {
    if (error.code !== "ENOSPC") throw error;
  } finally {
    closeSync(descriptor);
  }
}
