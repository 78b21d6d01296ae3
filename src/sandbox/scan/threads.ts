// Spare cores read the stats that a pass is likely to need. They start from its end, and the pass never waits for them.
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { RawPath } from "../../core/base/raw-paths.js";
import { PACKAGE_FOLDER } from "../../core/installation.js";

const MOST_THREADS = 3;

/** A batch holds about this many characters of names, or 500 files. */
const BATCH = 5000;

/** A pass with fewer batches is over before a thread would help. */
const FEWEST_BATCHES = 10;

/** A folder, and its entries' names, joined by slashes. */
type Expected = readonly [folder: RawPath, names: string];

/** What a thread is sent. Whoever first sets a batch's place in `taken` reads that batch. */
export interface ScanJob {
  readonly pass: number;
  readonly batches: readonly (readonly Expected[])[];
  readonly taken: Int32Array;
}

/** What a thread sends back: the stats of each folder of one batch. */
export interface ScanResult {
  readonly pass: number;
  readonly batch: number;
  readonly packed: readonly Float64Array[];
}

/** The threads of one scan. They start with the first large pass, and keep no process alive. */
export class ScanThreads {
  #threads?: { readonly worker: Worker; readonly port: MessagePort }[];
  #job: ScanJob = { pass: 0, batches: [], taken: new Int32Array() };
  #places = new Map<RawPath, { readonly names: string; readonly batch: number; readonly at: number }>();
  #results = new Map<number, ScanResult["packed"]>();

  /** Drops what was read for the last pass, and starts on these folders. */
  readAhead(folders: readonly Expected[]): void {
    this.#job.taken.fill(1);
    [this.#places, this.#results] = [new Map(), new Map()];
    const batches = inBatches(folders);
    if (batches.length < FEWEST_BATCHES) return;
    const taken = new Int32Array(new SharedArrayBuffer(batches.length * Int32Array.BYTES_PER_ELEMENT));
    this.#job = { pass: this.#job.pass + 1, batches, taken };
    this.#threads ??= Array.from({ length: Math.min(MOST_THREADS, availableParallelism() - 1) }, startThread);
    for (const { port } of this.#threads) port.postMessage(this.#job);
    for (const [batch, all] of batches.entries())
      for (const [at, [folder, names]] of all.entries()) this.#places.set(folder, { names, batch, at });
  }

  /** Returns these entries' stats if a thread has read them. If not, the caller reads them, and the threads need not. */
  take(folder: RawPath, names: string): Float64Array | undefined {
    const place = this.#places.get(folder);
    if (place?.names !== names) return undefined;
    const wasTaken = Atomics.exchange(this.#job.taken, place.batch, 1) === 1;
    if (wasTaken && !this.#results.has(place.batch)) this.#receive();
    return this.#results.get(place.batch)?.[place.at];
  }

  close(): void {
    for (const { worker } of this.#threads ?? []) void worker.terminate();
  }

  #receive(): void {
    for (const { port } of this.#threads ?? []) {
      for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) {
        const { pass, batch, packed }: ScanResult = next.message;
        if (pass === this.#job.pass) this.#results.set(batch, packed);
      }
    }
  }
}

function inBatches(folders: readonly Expected[]): Expected[][] {
  const batches: Expected[][] = [];
  let room = 0;
  for (const folder of folders) {
    if (room <= 0) {
      batches.push([]);
      room = BATCH;
    }
    batches.at(-1)?.push(folder);
    room -= folder[1].length;
  }
  return batches;
}

function startThread() {
  const { port1: port, port2 } = new MessageChannel();
  const worker = new Worker(join(PACKAGE_FOLDER, "dist/sandbox/scan/thread-main.js"), {
    workerData: port2,
    transferList: [port2],
    execArgv: [],
    env: {},
  });
  // What a thread fails to read, the pass reads itself.
  worker.on("error", () => {}).unref();
  return { worker, port };
}
