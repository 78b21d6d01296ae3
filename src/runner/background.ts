import { messageOf } from "../core/base/errors.js";
import type { Service } from "../host/service.js";
import type { BusyWait } from "../models/failure.js";
import type { DrivenRun } from "../store/runner/driven-runs.js";
import { isReady, RunReleased, takeDrivenRun } from "./model/lease.js";
import type { OpenEndpoints } from "./programs/endpoints.js";

const POLL = 400;

/** A turn that is in progress: what the model has said so far, or the wait for a busy provider. */
export interface TurnPreview {
  readonly saying: string;
  readonly busy?: BusyWait;
}

/** The runs that a server drives: those started through it, and any of its project's that can go on and nobody holds. */
export class Background {
  readonly #service: Service;
  readonly #openEndpoints: OpenEndpoints;
  readonly #leave = new AbortController();
  readonly #stop = new AbortController();
  readonly #driving = new Set<Promise<void>>();
  /** Each turn that is in progress. It is only a preview: the transcript has each whole turn. */
  readonly #turns = new Map<string, TurnPreview>();
  #timer?: NodeJS.Timeout;
  #lastFault?: string;

  constructor(service: Service, openEndpoints: OpenEndpoints) {
    this.#openEndpoints = openEndpoints;
    this.#service = service;
    this.#lookLater();
  }

  /** Drives a run that this process holds. */
  drive(held: DrivenRun): void {
    this.#track(this.#drive(held).finally(() => this.#turns.delete(held.run)));
  }

  /** A run's turn so far, if this process drives it. */
  turnOf(run: string): TurnPreview {
    return this.#turns.get(run) ?? { saying: "" };
  }

  /** Releases each run once its current step has ended, so that another process can continue it. */
  async leave(): Promise<void> {
    clearTimeout(this.#timer);
    this.#leave.abort(new RunReleased());
    while (this.#driving.size > 0) await Promise.all(this.#driving);
  }

  /** Releases every run now. A run whose call is interrupted by this ends. */
  close(): Promise<void> {
    this.#stop.abort(new RunReleased());
    return this.leave();
  }

  async #drive(held: DrivenRun): Promise<void> {
    const { driveOn } = await import("./runner.js");
    await driveOn(this.#service, held, {
      signal: this.#stop.signal,
      openEndpoints: this.#openEndpoints,
      leaving: this.#leave.signal,
      onFailure: (error) => this.#service.log(`${held.run}: ${messageOf(error)}`),
      tell: (event) =>
        this.#turns.set(held.run, {
          saying: event.kind === "text" ? this.turnOf(held.run).saying + event.text : "",
          busy: event.kind === "busy" ? event.wait : undefined,
        }),
    });
  }

  #lookLater(): void {
    if (this.#leave.signal.aborted) return;
    this.#timer = setTimeout(() => this.#track(this.#look().finally(() => this.#lookLater())), POLL).unref();
  }

  async #look(): Promise<void> {
    const { ledger, config } = this.#service;
    for (const { run, state } of await ledger.drivenRuns.unheld(config, Date.now())) {
      if (!(await isReady(ledger, state.waiting?.approval, Date.now()))) continue;
      const held = await takeDrivenRun(ledger, run, Date.now());
      if (held) this.drive(held);
    }
  }

  #track(work: Promise<void>): void {
    const tracked = work.catch((error) => this.#report(error)).finally(() => this.#driving.delete(tracked));
    this.#driving.add(tracked);
  }

  /** Logs an error unless it repeats the last one, as it would on every poll while the database is unreachable. */
  #report(error: unknown): void {
    if (messageOf(error) !== this.#lastFault) this.#service.log(messageOf(error));
    this.#lastFault = messageOf(error);
  }
}
