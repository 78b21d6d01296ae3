// What a disk would hold after a power cut, worked out from the journal that sync-journal.c writes.
// A moment is a length of that journal.
import { execFileSync } from "node:child_process";
import { chmodSync, closeSync, constants, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { here } from "./world.js";

const HEADER_BYTES = 16;

/** Compiles the shim, and returns the variables with which a process journals the files whose paths begin so. */
export function journaling({ folder, journal }, watched) {
  const shim = join(folder, "sync-journal.so");
  execFileSync("cc", ["-shared", "-fPIC", "-o", shim, here("./sync-journal.c"), "-ldl"]);
  // PostgreSQL may run as another user.
  chmodSync(shim, 0o755);
  chmodSync(journal, 0o666);
  return { LD_PRELOAD: shim, SYNC_JOURNAL: journal, SYNC_WATCHED: watched };
}

/** Reads a journal's writes, and the moments of its syncs. A write is `durable` from the end of the first sync that began after it. */
export function readJournal(file) {
  const bytes = readFileSync(file);
  const [writes, syncs] = [[], []];
  let unsynced = [];
  for (let at = 0; at + HEADER_BYTES <= bytes.length; ) {
    const place = Number(bytes.readBigUInt64LE(at));
    const start = at + HEADER_BYTES + bytes.readUInt16LE(at + 12);
    const end = start + bytes.readUInt32LE(at + 8);
    const name = bytes.toString("latin1", at + HEADER_BYTES, start);
    if (bytes.readUInt16LE(at + 14) === 1) {
      for (const write of unsynced) if (write.name === name && write.made <= place) write.durable = end;
      unsynced = unsynced.filter(({ durable }) => durable === Infinity);
      syncs.push(end);
    } else if (!name.endsWith("-shm")) {
      // SQLite builds that file anew from its log.
      writes.push({ name, place, data: bytes.subarray(start, end), made: end, durable: Infinity });
      unsynced.push(writes.at(-1));
    }
    at = end;
  }
  return { writes, syncs };
}

/** Makes these writes to the files in a folder. */
export function applyWrites(folder, writes) {
  const files = new Map();
  for (const { name, place, data } of writes) {
    if (!files.has(name))
      files.set(name, openSync(join(folder, name), constants.O_WRONLY | constants.O_CREAT));
    writeSync(files.get(name), data, 0, data.length, place);
  }
  for (const file of files.values()) closeSync(file);
}
