import { closeSync, fdatasync, openSync, statSync } from "node:fs";
import { promisify } from "node:util";
import { Outage } from "../core/base/outage.js";

const flush = promisify(fdatasync);

/** The files of an open SQLite ledger: the database, and its write-ahead log. */
export class LedgerFiles {
  readonly #main: string;
  readonly #log: string;
  readonly #opened: Stamp | undefined;
  #changedAt?: number;
  #descriptor?: number;
  /** The latest sync, which may not have begun. */
  #last: Promise<void> = Promise.resolve();
  #hasBegun = true;

  constructor(path: string) {
    this.#main = path;
    this.#log = `${path}-wal`;
    this.#opened = this.#stamp();
  }

  /**
   * Throws if a file was deleted or replaced, since SQLite would go on writing records that nobody could read.
   * Returns whether the database was written since the last look.
   */
  requireInPlace(): boolean {
    const [now, opened] = [this.#stamp(), this.#opened];
    if (!now || now.device !== opened?.device || now.main !== opened.main || now.log !== opened.log)
      throw new Outage("replaced");
    const changed = now.changedAt !== this.#changedAt;
    this.#changedAt = now.changedAt;
    return changed;
  }

  /**
   * Waits until every commit so far, of any process, is on disk. It holds neither the thread nor a lock, and all who
   * ask during one sync share the next. On macOS, Node syncs with `F_FULLFSYNC`.
   *
   * After one failure every later sync fails too: the system may have dropped the pages, and would not say so again.
   */
  sync(): Promise<void> {
    if (!this.#hasBegun) return this.#last;
    // SQLite keeps no lock on the log, so closing this descriptor drops none.
    this.#descriptor ??= openSync(this.#log, "r+");
    const descriptor = this.#descriptor;
    this.#hasBegun = false;
    this.#last = this.#last.then(() => {
      this.#hasBegun = true;
      return flush(descriptor).catch((cause) => Promise.reject(new Outage("unsynced", cause)));
    });
    return this.#last;
  }

  async close(): Promise<void> {
    await this.#last.catch(() => {});
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #stamp(): Stamp | undefined {
    const main = statSync(this.#main, { throwIfNoEntry: false });
    const log = statSync(this.#log, { throwIfNoEntry: false });
    return main && log && { device: main.dev, main: main.ino, log: log.ino, changedAt: main.mtimeMs };
  }
}

interface Stamp {
  readonly device: number;
  readonly main: number;
  readonly log: number;
  readonly changedAt: number;
}
