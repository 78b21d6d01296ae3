// A program keeps its connections and workspace access after they were allowed, so they are checked again here.

import { MastboundError } from "../base/errors.js";
import type { Run } from "../chain/rows.js";
import { keysOfChanged, keysWhileWritten, marksOfFiles } from "../files/file-marks.js";
import { retireStaleMarks } from "../files/stale-marks.js";
import { type Access, type Grants, workspaceAccess } from "../gate/grant.js";
import { addMarks, type Marks, NO_MARKS, WORKSPACE_MARKS } from "../gate/marks.js";
import type { State } from "../gate/state.js";
import { mayStayOpen } from "../gate/under-way.js";
import type { Ledger } from "../ledger.js";
import type { Policy } from "../ports.js";
import { hear, stateOf } from "../sessions/runs.js";
import type { Guard } from "./guard.js";
import type { CallRequest } from "./request.js";
import { restraintsOn } from "./restraints.js";

/** The dependencies of a revalidator. */
export interface RevalidatorParts {
  readonly ledger: Ledger;
  readonly guard: Pick<Guard<Policy>, "effectiveGrants">;
  readonly run: Pick<Run, "id" | "session">;
  readonly clock: () => number;
}

/** The file access that a program was given. It keeps this access until it ends, at `until` at the latest. */
export interface ProgramAccess {
  readonly access: Access;
  readonly workspace: readonly string[];
  readonly files: readonly string[];
  readonly until: number;
}

/** A snapshot of a run: its grants, its state and its workspace access. */
export interface RunSnapshot {
  readonly grants: Grants;
  readonly state: State;
  /** What its program may now do with the workspace. */
  readonly access: Access;
}

interface Connection {
  readonly request: CallRequest;
  /** The session's marks once it had been allowed. */
  readonly marks: Marks;
  readonly close: (reason: string) => void;
}

/** Takes a snapshot of a run from the ledger and the current policy files. Throws if the run has ended. */
export async function snapshotOf({
  ledger,
  guard,
  run: named,
  clock,
}: RevalidatorParts): Promise<RunSnapshot> {
  const { grants } = await guard.effectiveGrants();
  const [run, session] = [await ledger.run(named.id), await ledger.session(named.session)];
  if (run?.ended_at !== null || session === undefined)
    throw new MastboundError("unfinished", "the run has ended", "Start another.");
  const protections = await ledger.protections.covering(run.project, run.owner, clock());
  const state = { ...stateOf(session, run, clock()), ...restraintsOn(grants, protections) };
  return { grants, state, access: workspaceAccess(grants, state.earned) };
}

/** Keeps a running program's marks up to date, and closes each connection that the gate would now refuse. */
export class Revalidator {
  readonly #parts: RevalidatorParts;
  readonly #given: ProgramAccess;
  readonly #open = new Set<Connection>();
  /** The keys that mark any file which changes in the workspace while the program runs. */
  readonly #writing: readonly string[];
  #left = NO_MARKS;
  #last: Promise<unknown> = Promise.resolve();
  #next?: Promise<RunSnapshot>;

  constructor(parts: RevalidatorParts, given: ProgramAccess) {
    this.#parts = parts;
    this.#given = given;
    const written = given.access === "write" ? given.workspace : [];
    this.#writing = keysWhileWritten(written, parts.run.id, parts.clock(), given.until);
  }

  /** Starts watching an allowed connection. Returns a function that stops watching it. */
  watch(connection: Connection): () => void {
    this.#open.add(connection);
    return () => this.#open.delete(connection);
  }

  /** Checks the run again, including all that was recorded before this call. On failure, closes every connection. */
  look(): Promise<RunSnapshot> {
    // Callers share a check only if it has not started yet.
    this.#next ??= this.#last.then(() => {
      this.#next = undefined;
      return this.#lookNow();
    });
    this.#last = this.#next.catch(() => {});
    return this.#next;
  }

  /** Leaves the session's marks on what the program changed, now that it has ended. */
  async leaveMarks(changed: () => readonly string[]): Promise<void> {
    const { ledger, run } = this.#parts;
    if (this.#writing.length === 0) return;
    await this.#last;
    const marks = addMarks(this.#left, (await ledger.session(run.session))?.memory.marks ?? NO_MARKS);
    const keys = await keysOfChanged(changed(), marks);
    await ledger.inSession(run.session, async ({ fileMarks }) => {
      await fileMarks.add(keys, marks);
      await fileMarks.remove(this.#writing);
    });
    await retireStaleMarks(ledger.fileMarks, this.#given.workspace, keys.length);
  }

  async #lookNow(): Promise<RunSnapshot> {
    try {
      const snapshot = await this.#withWhatItReads(await snapshotOf(this.#parts));
      for (const { request, marks, close } of this.#open) {
        const { verdict, reason } = mayStayOpen(snapshot.grants, snapshot.state, request, marks);
        if (verdict !== "allow") close(reason);
      }
      return snapshot;
    } catch (error) {
      for (const { close } of this.#open) close("it could not be checked again");
      throw error;
    }
  }

  /**
   * Adds the marks of the files that the program can read. Another session may have written one since the
   * last check.
   */
  async #withWhatItReads(snapshot: RunSnapshot): Promise<RunSnapshot> {
    const { ledger, run, clock } = this.#parts;
    const { access, workspace, files } = this.#given;
    const reads = access !== "none";
    const kept = await marksOfFiles(ledger.fileMarks, [{ places: reads ? [...workspace, ...files] : files }]);
    const read = addMarks(reads ? WORKSPACE_MARKS : NO_MARKS, kept);
    const marks = addMarks(snapshot.state.marks, read);
    if (marks !== snapshot.state.marks)
      await ledger.inSession(run.session, (transaction) => hear(transaction, read, clock()));
    if (addMarks(this.#left, marks) !== this.#left) await ledger.fileMarks.add(this.#writing, marks);
    this.#left = marks;
    return { ...snapshot, state: { ...snapshot.state, marks } };
  }
}
