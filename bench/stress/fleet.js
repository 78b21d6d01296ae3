// Real `mastbound serve` processes, and what a supervisor and a load balancer would do for them.
import { fork } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { PATIENCE, until } from "./doors.js";
import { CLI, here } from "./world.js";

const LOG_KEPT = 2000;

export class Replica {
  /** Where it listens, or last listened. */
  url;
  up = false;
  /** The end of its log, each time that it ended without being told to. */
  deaths = [];
  /** How many requests it has not answered yet. */
  pending = 0;
  /** How many milliseconds its last request took. */
  latency = 0;
  #world;
  #launch;
  #child;
  #isDoomed = false;

  constructor(world, launch) {
    this.#world = world;
    this.#launch = launch;
  }

  async start() {
    const { config, machine } = this.#world;
    const { main = CLI, flags = [], env } = this.#launch;
    const child = fork(main, ["serve", "--port", "0", "--config", config], {
      env: { ...machine.env, ...env },
      execArgv: [...flags, "--expose-gc", "--import", here("./gauge.js")],
      silent: true,
    });
    this.#child = child;
    this.#isDoomed = false;
    let log = "";
    child.stderr.on("data", (text) => {
      log = (log + text).slice(-LOG_KEPT);
    });
    this.url = await new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error(`a replica did not start in time: ${log}`)), PATIENCE).unref();
      createInterface(child.stdout).on("line", (line) => {
        const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(line) ?? [];
        if (url) resolve(url);
      });
      child.on("exit", () => {
        this.up = false;
        if (!child.killed && !this.#isDoomed) this.deaths.push(log);
        reject(new Error(`a replica did not start: ${log}`));
      });
    });
    this.up = true;
  }

  async kill(signal = "SIGKILL") {
    if (this.#child?.kill(signal)) await once(this.#child, "exit");
  }

  /** Has it kill itself just before the nth change that the undo, which `request` starts, makes on disk. */
  async dieAtChange(nth, request) {
    this.#child.send({ dieAtChange: nth });
    await once(this.#child, "message");
    this.#isDoomed = true;
    const exited = once(this.#child, "exit");
    await until("an undo to be cut off", async () => (await request()).http === 0);
    await exited;
  }

  /** Counts a request as pending until it ends. */
  serving(request) {
    const start = performance.now();
    this.pending += 1;
    return request.finally(() => {
      this.pending -= 1;
      this.latency = performance.now() - start;
    });
  }

  /** In MB, just after a full collection. */
  async memory() {
    this.#child.send({ measure: true });
    const [{ rss, heapUsed }] = await once(this.#child, "message");
    return { rss: Math.round(rss / 1e6), heap: Math.round(heapUsed / 1e5) / 10 };
  }
}

export class Fleet {
  #turn = 0;

  /** `launch` may give the replicas another `main` file, and more `flags` and `env`. */
  constructor(world, size, launch = {}) {
    this.replicas = Array.from({ length: size }, () => new Replica(world, launch));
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
