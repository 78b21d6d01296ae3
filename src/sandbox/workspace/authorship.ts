// Tells a person's change to a guarded name from the program's, and from the sweeper's own.
import type { Stats } from "node:fs";
import { type RawPath, statsOf } from "../../core/base/raw-paths.js";
import { type Activity, fileTime } from "../confinement/usage.js";
import { contentAt, versionOf } from "./approved.js";
import { isPlaceholder } from "./placeholders.js";
import { stampOf } from "./protection.js";

/** How long a person's save is given to finish, before their sleeping program is stopped. */
const SAVING = 50;

/** How far the clock that stamps files may run behind the one that `Date` reads. */
const CLOCK_LAG = 20;

/** The interface between a sweeper and its program. Times are by the clock that stamps files. */
export interface Program {
  readonly activity: () => Activity;
  readonly stop: (why: "settings_changed" | "settings_made") => void;
  /** Runs `act` while the program stands still. */
  readonly paused?: <T>(act: () => T) => T;
  /** Notified of each folder that it can write in. It says whether to look inside. */
  readonly enters?: (folder: RawPath) => boolean;
}

/** Attributes the changes in one sandbox's workspace. */
export class Authorship {
  readonly #program: Program;
  /** The changes that were attributed to the person, each with its stamp at the time. */
  readonly #theirs = new Map<RawPath, string>();
  /** The time span of the sweeper's own changes, which update timestamps just as the person's would. */
  #busy?: { readonly from: number; readonly to: number };

  constructor(program: Program) {
    this.#program = program;
  }

  /** Makes a change of the sweeper's own. */
  changing<T>(change: () => T): T {
    const from = this.#busy?.from ?? Date.now() - CLOCK_LAG;
    try {
      return change();
    } finally {
      this.#busy = { from, to: fileTime() };
    }
  }

  /**
   * Whether the person made this change, judged by its coming after the program last ran. If so, the program
   * is stopped.
   */
  isThePersons(path: RawPath, stats: Stats | undefined): boolean {
    // A file is stamped anew by whatever is done to another of its names.
    if (stats === undefined || (!stats.isDirectory() && stats.nlink > 1)) return false;
    const isNewFolder = stats.isDirectory() && stats.ino === statsOf(path)?.ino;
    const time = isNewFolder ? stats.birthtimeMs : stats.ctimeMs;
    // The content is read before the program is looked at, so it is that of a time at which the program slept.
    const stamp = stampOf(stats, isNewFolder) + (stats.isFile() ? versionOf(contentAt(path)) : "");
    const mayBeOurs = this.#busy !== undefined && time >= this.#busy.from && time <= this.#busy.to;
    if (mayBeOurs && this.#theirs.get(path) !== stamp) return false;
    const { ran, ended } = this.#program.activity();
    // It may have woken between the last look at it and its end, so what is new since that look is in doubt.
    if (ended !== undefined) return time > ended || (time > ran && this.#theirs.get(path) === stamp);
    if (time <= ran) return false;
    this.#theirs.set(path, stamp);
    // If another sandbox made it, that one will have set it aside by then.
    setTimeout(() => isPlaceholder(path) || this.#program.stop("settings_changed"), SAVING).unref();
    return true;
  }
}
