// Real `mastbound serve` processes, and what a supervisor and a load balancer would do for them.
import { fork } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { CLI, here } from "./world.js";

const LOG_KEPT = 2000;

export class Replica {
  /** Where it listens, or last listened. */
  url;
  up = false;
  /** The end of its log, each time that it ended without being told to. */
  deaths = [];
  #world;
  #child;

  constructor(world) {
    this.#world = world;
  }

  async start() {
    const { config, machine } = this.#world;
    const child = fork(CLI, ["serve", "--port", "0", "--config", config], {
      env: machine.env,
      execArgv: ["--expose-gc", "--import", here("./gauge.js")],
      silent: true,
    });
    this.#child = child;
    let log = "";
    child.stderr.on("data", (text) => {
      log = (log + text).slice(-LOG_KEPT);
    });
    this.url = await new Promise((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(line) ?? [];
        if (url) resolve(url);
      });
      child.on("exit", () => {
        this.up = false;
        if (!child.killed) this.deaths.push(log);
        reject(new Error(`a replica did not start: ${log}`));
      });
    });
    this.up = true;
  }

  async kill(signal = "SIGKILL") {
    if (this.#child?.kill(signal)) await once(this.#child, "exit");
  }

  /** In MB, just after a full collection. */
  async memory() {
    this.#child.send("measure");
    const [{ rss, heapUsed }] = await once(this.#child, "message");
    return { rss: Math.round(rss / 1e6), heap: Math.round(heapUsed / 1e5) / 10 };
  }
}

export class Fleet {
  #turn = 0;

  constructor(world, size) {
    this.replicas = Array.from({ length: size }, () => new Replica(world));
  }

  start() {
    return Promise.all(this.replicas.map((replica) => replica.start()));
  }

  stop(signal) {
    return Promise.all(this.replicas.map((replica) => replica.kill(signal)));
  }

  /** The next replica that is up, in turn. No session sticks to one. */
  next() {
    const up = this.replicas.filter((replica) => replica.up);
    if (up.length === 0)
      throw new Error(`no replica is up: ${this.replicas.flatMap(({ deaths }) => deaths)}`);
    this.#turn += 1;
    return up[this.#turn % up.length];
  }
}
