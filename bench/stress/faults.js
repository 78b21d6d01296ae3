// What is done to the fleet while the sessions play.
import { randomUUID } from "node:crypto";
import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { apiSession, send, until } from "./doors.js";
import { Player } from "./session.js";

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
  const { fleet, world, token, troubles, struck } = scene;
  const door = await apiSession(scene, "keeper");
  const keeper = new Player(scene, door, "keeper");
  const retrying = [];
  /** One try at one replica, with no retry elsewhere. */
  const probe = async (replica) => {
    const call = keeper.plan("desk.look");
    const body = { tool: call.tool, args: call.args };
    const reply = await send(replica, token, `/api/v1/runs/${door.run}/calls`, body, randomUUID());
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
  return {
    /** One call is surely between its record and its result. The others are wherever they happen to be. */
    async kill(underLoad) {
      // The first replica is spared, so that its memory is that of the whole run.
      const victim = fleet.replicas[1 + (struck.kills % (fleet.replicas.length - 1))];
      const bait = keeper.plan(struck.kills % 3 ? "desk.look" : "mail.look", { hangs: true });
      retrying.push(keeper.call(bait, victim));
      await until(
        "the tool to be reached",
        () => world.hasSeen(bait.args.id) || bait.told.includes("unknown"),
        50,
      );
      await underLoad();
      await victim.kill();
      struck.kills += 1;
      await victim.start();
    },
    async cut(underLoad) {
      await underLoad();
      struck.connections += await cluster.cut();
      await everyReplicaSays("done");
    },
    async crash(underLoad) {
      await underLoad();
      await cluster.crash();
      await everyReplicaSays("cannot be reached").finally(cluster.start);
      struck.crashes += 1;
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
