import type { z } from "zod";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { type GuestLine, guestFault } from "./lines.js";
import { type Backend, Monitor, notRestored } from "./monitor.js";
import { actedSchema, type HelperRequest, type Screen, screenSchema } from "./protocol.js";

const LONGEST_RESTORE = 60_000;

/** A running guest. Whatever it does outside the protocol destroys it. */
export class Cell {
  readonly #monitor: Monitor;
  readonly #line: GuestLine;

  /** Restores a snapshot, if no other cell runs. `home` is the state folder. */
  static async restore(home: string, backend: Backend): Promise<Cell> {
    const monitor = await Monitor.start(home, backend);
    const timer = setTimeout(() => monitor.destroy(), LONGEST_RESTORE);
    try {
      return new Cell(monitor, await backend.restore(monitor));
    } catch (error) {
      await monitor.destroy();
      throw error instanceof MastboundError ? error : notRestored(monitor.said || messageOf(error));
    } finally {
      clearTimeout(timer);
    }
  }

  constructor(monitor: Monitor, line: GuestLine) {
    this.#monitor = monitor;
    this.#line = line;
  }

  /** Whether it can be asked nothing more. */
  get ended(): boolean {
    return this.#line.ended;
  }

  read(): Promise<Screen> {
    return this.#ask({ op: "read" }, screenSchema);
  }

  /** Sends an action to the guest, and returns whether the guest says that it was done. */
  async act(request: HelperRequest): Promise<boolean> {
    return (await this.#ask(request, actedSchema)).done;
  }

  destroy(): Promise<void> {
    this.#line.close();
    return this.#monitor.destroy();
  }

  async #ask<Reply>(request: HelperRequest, schema: z.ZodType<Reply>): Promise<Reply> {
    try {
      return schema.parse(JSON.parse(await this.#line.ask(JSON.stringify(request))));
    } catch (error) {
      await this.destroy();
      throw error instanceof MastboundError
        ? error
        : guestFault("gave an answer that is malformed or past a limit");
    }
  }
}
