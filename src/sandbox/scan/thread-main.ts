// One of a scan's threads.
import { type MessagePort, workerData } from "node:worker_threads";
import { readStats } from "./entry-stats.js";
import type { ScanJob, ScanResult } from "./threads.js";

const port: MessagePort = workerData;

port.on("message", ({ pass, batches, taken }: ScanJob) => {
  for (const [batch, folders] of [...batches.entries()].reverse()) {
    if (Atomics.exchange(taken, batch, 1) === 1) continue;
    const packed = folders.map(([folder, names]) => readStats(folder, names));
    port.postMessage({ pass, batch, packed } satisfies ScanResult);
  }
});
