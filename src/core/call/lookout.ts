// A program's connections and its workspace outlast the moment at which they were allowed. This looks at them again.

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
import type { Request } from "./request.js";
import { restraintsOn } from "./restraints.js";

/** What a lookout is handed. */
export interface LookoutParts {
  readonly ledger: Ledger;
  readonly guard: Pick<Guard<Policy>, "bounds">;
  readonly run: Pick<Run, "id" | "session">;
  readonly clock: () => number;
}

/** What a program has been given. It has all of that until it ends, and it ends by `until`. */
export interface Given {
  readonly access: Access;
  readonly workspace: readonly string[];
  readonly files: readonly string[];
  readonly until: number;
}

/** How things stand for a run. */
export interface Sight {
  readonly grants: Grants;
  readonly state: State;
  /** What its program may now do with the workspace. */
  readonly access: Access;
}

interface Connection {
  readonly request: Request;
  /** The session's marks once it had been allowed. */
  readonly marks: Marks;
  readonly close: (reason: string) => void;
}

/** How things stand for a run, as the ledger and the files have it now. */
export async function sightOf({ ledger, guard, run: named, clock }: LookoutParts): Promise<Sight> {
  const { grants } = await guard.bounds();
  const [run, session] = [await ledger.run(named.id), await ledger.session(named.session)];
  if (run?.ended_at !== null || session === undefined)
    throw new MastboundError("unfinished", "the run has ended", "Start another.");
  const protections = await ledger.protections.covering(run.project, run.owner, clock());
  const state = { ...stateOf(session, run, clock()), ...restraintsOn(grants, protections) };
  return { grants, state, access: workspaceAccess(grants, state.earned) };
}

/** Keeps the marks of a running program true, and closes each of its connections that the gate would now refuse. */
export class Lookout {
  readonly #parts: LookoutParts;
  readonly #given: Given;
  readonly #open = new Set<Connection>();
  /** While it runs, any file that changes in its workspace has its marks. */
  readonly #writing: readonly string[];
  #left = NO_MARKS;
  #last: Promise<unknown> = Promise.resolve();
  #next?: Promise<Sight>;

  constructor(parts: LookoutParts, given: Given) {
    this.#parts = parts;
    this.#given = given;
    const written = given.access === "write" ? given.workspace : [];
    this.#writing = keysWhileWritten(written, parts.run.id, parts.clock(), given.until);
  }

  /** Watches an allowed connection, until the result is called. */
  watch(connection: Connection): () => void {
    this.#open.add(connection);
    return () => this.#open.delete(connection);
  }

  /** Sees all that any process had recorded when it was called. If it fails, every connection is closed. */
  look(): Promise<Sight> {
    // Callers share a look only if it has not begun.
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

  async #lookNow(): Promise<Sight> {
    try {
      const sight = await this.#withWhatItReads(await sightOf(this.#parts));
      for (const { request, marks, close } of this.#open) {
        const { verdict, reason } = mayStayOpen(sight.grants, sight.state, request, marks);
        if (verdict !== "allow") close(reason);
      }
      return sight;
    } catch (error) {
      for (const { close } of this.#open) close("it could not be checked again");
      throw error;
    }
  }

  /** Another session may have written a file since the last look, and the program can read that at once. */
  async #withWhatItReads(sight: Sight): Promise<Sight> {
    const { ledger, run, clock } = this.#parts;
    const { access, workspace, files } = this.#given;
    const reads = access !== "none";
    const kept = await marksOfFiles(ledger.fileMarks, [{ places: reads ? [...workspace, ...files] : files }]);
    const read = addMarks(reads ? WORKSPACE_MARKS : NO_MARKS, kept);
    const marks = addMarks(sight.state.marks, read);
    if (marks !== sight.state.marks)
      await ledger.inSession(run.session, (transaction) => hear(transaction, read, clock()));
    if (addMarks(this.#left, marks) !== this.#left) await ledger.fileMarks.add(this.#writing, marks);
    this.#left = marks;
    return { ...sight, state: { ...sight.state, marks } };
  }
}
