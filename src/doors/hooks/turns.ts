// A client's own file tool acts after its hook has checked the path. A confined command that ran in between could
// swap that path for a link out of the workspace. So the two take turns. Each is a process of its own on this machine.
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MastboundError } from "../../base/errors.js";

const POLL = 25;

/** No hook is told when a person turns a call down, so a file tool's turn also ends by itself. */
const LONGEST_FILE_TURN = 20_000;

/** The turns of one session, as files in the state folder. */
export class ShellTurns {
  readonly #folder: string;
  readonly #session: string;

  constructor(home: string, session: string) {
    this.#folder = join(home, "turns");
    this.#session = session;
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
  }

  /** Waits until no command runs, and keeps any from starting until `endFileTurn`. */
  async beginFileTurn(call: string, signal: AbortSignal): Promise<void> {
    for (;;) {
      writeFileSync(this.#file("file", call), "");
      if (!this.#anyLive("command", isRunning)) return;
      this.endFileTurn(call);
      if (signal.aborted)
        throw new MastboundError("unfinished", "a command is still running", "Stop it, or wait for its end.");
      await sleep(POLL);
    }
  }

  endFileTurn(call: string): void {
    rmSync(this.#file("file", call), { force: true });
  }

  /** Runs a command once no file tool is between its check and its act. */
  async command<T>(run: () => Promise<T>): Promise<T> {
    const file = this.#file("command", String(process.pid));
    const isRecent = (call: string) =>
      Date.now() - (statSync(this.#file("file", call), { throwIfNoEntry: false })?.mtimeMs ?? 0) <
      LONGEST_FILE_TURN;
    writeFileSync(file, "");
    try {
      while (this.#anyLive("file", isRecent)) await sleep(POLL);
      return await run();
    } finally {
      rmSync(file, { force: true });
    }
  }

  #anyLive(kind: "file" | "command", isLive: (id: string) => boolean): boolean {
    const prefix = `${this.#session}.${kind}.`;
    const ids = readdirSync(this.#folder).flatMap((name) =>
      name.startsWith(prefix) ? [name.slice(prefix.length)] : [],
    );
    return ids.some(isLive);
  }

  #file(kind: "file" | "command", id: string): string {
    return join(this.#folder, `${this.#session}.${kind}.${id}`);
  }
}

function isRunning(pid: string): boolean {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}
