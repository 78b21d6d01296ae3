import { randomUUID } from "node:crypto";
import type { Secrets } from "../../core/chain/redaction.js";
import type { Ledger } from "../../store/ledger.js";
import type { DrivenRun, DrivenRunState, DrivenRuns } from "../../store/runner/driven-runs.js";
import { type Line, restored, stored } from "./transcript.js";

/** A run whose process has died is free again after this long. */
const LEASE = 30_000;

/** This process no longer drives the run: it is releasing it, or another process has taken it. */
export class RunReleased extends Error {}

/** A new claim on a run. */
export function newClaim(now: number): Pick<DrivenRun, "holder" | "held_until"> {
  return { holder: randomUUID(), held_until: now + LEASE };
}

/** Takes the lease on an unfinished run. Returns undefined if it has ended, or another process has it. */
export function takeDrivenRun(
  { drivenRuns }: Ledger,
  run: string,
  now: number,
): Promise<DrivenRun | undefined> {
  const { holder, held_until } = newClaim(now);
  return drivenRuns.take(run, holder, now, held_until);
}

/** One process's lease on a driven run. Each write checks it, so a process that has lost it cannot start a call. */
export class RunLease {
  readonly #drivenRuns: DrivenRuns;
  readonly #clock: () => number;
  readonly #lines: Line[] = [];
  #drive: DrivenRun;

  constructor(drivenRuns: DrivenRuns, drive: DrivenRun, clock: () => number) {
    this.#drivenRuns = drivenRuns;
    this.#drive = drive;
    this.#clock = clock;
  }

  get state(): DrivenRunState {
    return this.#drive.state;
  }

  /** Loads the transcript that was written before this process took the lease. */
  async load(secrets: Secrets): Promise<void> {
    for (const text of await this.#drivenRuns.lines(this.#drive.run))
      this.#lines.push(restored(text, secrets));
  }

  /** The lines of the run's own agent, or of the delegate `under` one record. */
  linesOf(under: number | undefined): Line[] {
    return this.#lines.filter((line) => line.under === under);
  }

  /** Adds lines, and with them says whether the run now waits for a person. */
  async add(lines: readonly Line[], secrets: Secrets, waiting?: DrivenRunState["waiting"]): Promise<void> {
    const texts = lines.map((line) => stored(line, secrets));
    await this.#advance({ state: { ...this.state, waiting }, at: this.#lines.length, lines: texts });
    for (const line of lines) this.#lines.push(line);
  }

  renew(): Promise<void> {
    return this.#advance({});
  }

  /** Releases the lease, so that any process can take the run at once, unless it has ended. */
  release(end?: Pick<DrivenRunState, "ending" | "untrusted" | "provider_said">): Promise<void> {
    return this.#advance({ state: end ? { ...this.state, waiting: undefined, ...end } : this.state }, 0);
  }

  async #advance(
    change: Parameters<DrivenRuns["advance"]>[1],
    held_until = this.#clock() + LEASE,
  ): Promise<void> {
    if (!(await this.#drivenRuns.advance({ ...this.#drive, held_until }, change))) throw new RunReleased();
    if (change.state) this.#drive = { ...this.#drive, state: change.state };
  }
}

/** Whether a run could go on now: it waits for nobody, or the wait is over. */
export async function isReady(ledger: Ledger, approval: string | undefined, now: number): Promise<boolean> {
  const found = approval === undefined ? undefined : await ledger.approval(approval);
  return found?.status !== "pending" || now >= found.expires_at;
}
