import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/**
 * Stands between a ledger and its PostgreSQL server, and breaks when told to. `settings` go into the URL,
 * where they shorten the ledger's waits.
 */
export async function wire(cluster, settings = {}) {
  const direct = await cluster.newDatabase();
  const sockets = new Set();
  let mode = "up";
  let trap;
  const server = createServer((near) => {
    if (mode === "down") return near.destroy();
    const far = connect(join(cluster.folder, ".s.PGSQL.5432"));
    let [losing, dead] = [false, false];
    for (const [one, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(one);
      one.on("error", () => {}).on("close", () => other.destroy());
    }
    near.on("data", (bytes) => {
      dead ||= mode === "silent";
      if (dead) return;
      if (trap && bytes.includes(trap.text) && trap.skip-- === 0) [losing, trap] = [true, undefined];
      far.write(bytes);
    });
    far.on("data", (bytes) => (losing ? near.destroy() : near.write(bytes)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => void server.close(cut()));
  const name = new URL(direct).pathname;
  return {
    direct,
    url: `postgres://test@127.0.0.1:${server.address().port}${name}?${new URLSearchParams(settings)}`,
    /** `down` cuts every connection. A connection that is used while it is `silent` never answers again. */
    set(to: "up" | "down" | "silent") {
      mode = to;
      if (to === "down") cut();
    },
    /** The server carries out the next statement with this text, after `skip` of them, and its answer is lost. */
    loseAnswerTo(text, skip = 0) {
      trap = { text, skip };
    },
    /** Whether that has happened. If not, it no longer will. */
    sprung() {
      const was = trap === undefined;
      trap = undefined;
      return was;
    },
  };
}
