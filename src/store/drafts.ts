import type { Kysely } from "kysely";
import { MastboundError } from "../core/base/errors.js";
import type { DraftWriter } from "../core/gate/access.js";
import type { Marks } from "../core/gate/marks.js";
import { LedgerReader } from "./reader.js";
import type { Tables } from "./tables.js";

/** One version of a page that is not live. Every step, a review and a discarding too, is a new version. */
export interface PageDraft {
  readonly page: string;
  readonly version: number;
  /** The whole file, front matter included. */
  readonly text: string;
  /** The digest of the live file that it began from, or null for a new page. */
  readonly base: string | null;
  /** The marks of all who wrote it, without the untrusted ones from before its last review. */
  readonly marks: Marks;
  /** The sessions that wrote it. */
  readonly sessions: readonly string[];
  readonly step: "written" | "reviewed" | "published" | "discarded";
  /** The agent or person who took that step, and in which run. */
  readonly by: string;
  readonly run?: string;
  readonly at: number;
}

/** Whether this version is an open draft: neither published nor discarded. */
export function isOpen(draft: PageDraft | undefined): draft is PageDraft & { step: "written" | "reviewed" } {
  return draft?.step === "written" || draft?.step === "reviewed";
}

/** The drafts of every project. */
export class Drafts {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  /** A page's newest version, whether or not the draft is still open. */
  async latest(project: string, page: string): Promise<PageDraft | undefined> {
    const query = this.#db.selectFrom("drafts").select("draft").where("project", "=", project);
    const row = await query
      .where("page", "=", JSON.stringify(page))
      .orderBy("version", "desc")
      .limit(1)
      .executeTakeFirst();
    return row && JSON.parse(row.draft);
  }

  /** The open drafts, by page. */
  async open(project: string): Promise<PageDraft[]> {
    const rows = await this.#db
      .selectFrom("drafts")
      .select("draft")
      .where("project", "=", project)
      .where("open", "=", 1)
      .execute();
    return rows.map(({ draft }): PageDraft => JSON.parse(draft)).sort((a, b) => (a.page < b.page ? -1 : 1));
  }

  /** The sessions that wrote any project's open drafts. Their marks say who may read those. */
  async writers(): Promise<string[]> {
    const rows = await this.#db.selectFrom("drafts").select("draft").where("open", "=", 1).execute();
    return rows.map(({ draft }): PageDraft => JSON.parse(draft)).flatMap(({ sessions }) => sessions);
  }

  /** The owner and the marks of each session that wrote a draft. */
  async writersOf({ sessions }: PageDraft): Promise<(DraftWriter | undefined)[]> {
    const reader = new LedgerReader(this.#db);
    const found = await Promise.all(sessions.map((id) => reader.session(id)));
    return found.map((session) => session && { owner: session.owner, marks: session.memory.marks });
  }

  /** Adds a version, unless someone else has added that one first. If `alongside` throws, it is not added. */
  add(project: string, draft: PageDraft, alongside?: () => void): Promise<void> {
    const page = JSON.stringify(draft.page);
    return this.#db.transaction().execute(async (db) => {
      const added = await db
        .insertInto("drafts")
        .values({
          project,
          page,
          version: draft.version,
          open: isOpen(draft) ? 1 : 0,
          draft: JSON.stringify(draft),
        })
        .onConflict((conflict) => conflict.doNothing())
        .executeTakeFirstOrThrow();
      if (added.numInsertedOrUpdatedRows !== 1n) {
        throw new MastboundError(
          "bad_input",
          "the draft changed meanwhile, so nothing was done",
          "Look at it again.",
        );
      }
      const older = db
        .updateTable("drafts")
        .set({ open: 0 })
        .where("project", "=", project)
        .where("page", "=", page);
      await older.where("open", "=", 1).where("version", "<", draft.version).execute();
      alongside?.();
    });
  }
}
