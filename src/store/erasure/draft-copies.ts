// Finds who holds a copy of a draft. Its writer chose its lines, so the same words anywhere else prove nothing.
import type { Kysely } from "kysely";
import { parseJson } from "../../core/base/json-text.js";
import type { Kept, LedgerRecord } from "../../core/chain/records.js";
import type { StoredAsk } from "../../core/chain/rows.js";
import { finderOf } from "../../core/chain/words.js";
import { DRAFTS_SOURCE } from "../../core/gate/marks.js";
import type { PageDraft } from "../drafts.js";
import type { Tables } from "../tables.js";
import { type Copy, eraseCopy, eraseOnCard, eraserOf, sessionsMarked } from "./copies.js";

/** A read that was in progress at the discarding has its result within this time. */
const READ_TIME = 60_000;

/** A version of a discarded draft, and its lines that are to be erased. */
type Version = PageDraft & Pick<Copy, "lines">;

/** One draft from its first version to its discarding. */
interface Discarded {
  readonly project: string;
  readonly page: string;
  readonly versions: readonly Version[];
  readonly since: number;
}

/** Erases a draft from the sessions that wrote it or were shown it, and from the cards that show it. The oldest version comes first. */
export async function eraseDraftCopies(
  db: Kysely<Tables>,
  project: string,
  versions: readonly Version[],
): Promise<void> {
  const [first] = versions;
  if (first === undefined) return;
  const draft = { project, page: first.page, versions, since: first.at };
  const read = await readCopies(db, draft);
  for (const copy of [...(await writtenCopies(db, draft)), ...read, ...(await forkedCopies(db, draft, read))])
    await eraseCopy(db, copy);
  await eraseOnCards(db, draft);
}

async function writtenCopies(db: Kysely<Tables>, { versions }: Discarded): Promise<Copy[]> {
  const copies = new Map<string, Copy>();
  for (const { step, run = "", sessions, lines, at } of versions) {
    if (step !== "written") continue;
    const writer = await db.selectFrom("runs").select("session").where("id", "=", run).executeTakeFirst();
    // If the run has been pruned, it was one of these.
    for (const session of writer ? [writer.session] : sessions) {
      const earlier = copies.get(session);
      const all = [...new Set([...(earlier?.lines ?? []), ...lines])];
      copies.set(session, { session, lines: all, since: earlier?.since ?? at });
    }
  }
  return [...copies.values()];
}

/**
 * Finds the sessions that read a draft. A line counts from the first result that named the page and held all
 * its words. A list shows only the title.
 */
async function readCopies(db: Kysely<Tables>, draft: Discarded): Promise<Copy[]> {
  const { project, page, versions, since } = draft;
  const lines = [...new Set(versions.flatMap((version) => version.lines))];
  const discardedAt = versions.at(-1)?.at ?? since;
  const copies: Copy[] = [];
  for (const { id: session } of await sessionsMarked(db, project, DRAFTS_SOURCE).select("id").execute()) {
    const results = db
      .selectFrom("records")
      .innerJoin("runs", "runs.id", "records.run")
      .select(["body", "kept"])
      .where("session", "=", session)
      .where((row) => row("ended_at", "is", null).or("ended_at", ">=", since))
      .where("body", "like", `%"source":${JSON.stringify(DRAFTS_SOURCE)}%`)
      .orderBy("started_at")
      .orderBy("seq");
    let unseen = lines;
    for (const row of await results.execute()) {
      const record: LedgerRecord = parseJson(row.body);
      const kept: Kept = parseJson(row.kept ?? "{}");
      if (record.kind !== "result" || record.at < since || record.at > discardedAt + READ_TIME) continue;
      // Release 0.1.0 did not record what a result came from.
      const named =
        record.read?.includes(page) ?? (finderOf(page, session)(kept) || (await askedFor(db, record, page)));
      if (!named) continue;
      const shown = new Set(unseen.filter((line) => kept.partial || finderOf(line, session)(kept)));
      unseen = unseen.filter((line) => !shown.has(line));
      if (shown.size > 0) copies.push({ session, lines: [...shown], since: record.at, result: record });
    }
  }
  return copies;
}

async function askedFor(db: Kysely<Tables>, result: { run: string; call: number }, page: string) {
  const decision = db.selectFrom("records").select("kept").where("run", "=", result.run);
  const row = await decision.where("seq", "=", result.call).executeTakeFirst();
  const { facts }: Kept = parseJson(row?.kept ?? "{}");
  return facts?.pages?.some(({ path }) => path === page) === true;
}

/** Finds the copies in forked sessions. A fork has its source session's owner and marks, and all that it was shown. */
async function forkedCopies(
  db: Kysely<Tables>,
  { project }: Discarded,
  read: readonly Copy[],
): Promise<Copy[]> {
  const copies: Copy[] = [];
  for (const { session, lines, since } of read) {
    const later = sessionsMarked(db, project, DRAFTS_SOURCE)
      .innerJoin("sessions as reader", (join) =>
        join.onRef("reader.owner", "=", "sessions.owner").onRef("reader.agent", "=", "sessions.agent"),
      )
      .select("sessions.id")
      .where("reader.id", "=", session)
      .where("sessions.id", "!=", session)
      .where("sessions.created_at", ">=", since);
    for (const { id } of await later.execute())
      if (await beganMarked(db, id)) copies.push({ session: id, lines, since });
  }
  return copies;
}

async function beganMarked(db: Kysely<Tables>, session: string): Promise<boolean> {
  const row = await db
    .selectFrom("records")
    .innerJoin("runs", "runs.id", "records.run")
    .select("body")
    .where((row) => row.and({ session, seq: 1 }))
    .orderBy("started_at")
    .limit(1)
    .executeTakeFirst();
  const record: LedgerRecord | undefined = row && parseJson(row.body);
  return record?.kind === "run_started" && record.marks.private.includes(DRAFTS_SOURCE);
}

/** Erases a draft from the cards that ask to publish or overwrite it, whose sessions may never have read it. */
async function eraseOnCards(
  db: Kysely<Tables>,
  { project, page, versions, since }: Discarded,
): Promise<void> {
  const cards = db
    .selectFrom("approvals")
    .innerJoin("runs", "runs.id", "approvals.run")
    .select("approvals.id")
    .where("project", "=", project)
    .where((row) => row("ended_at", "is", null).or("ended_at", ">=", since))
    .where("ask", "like", '%"identity":"draft of %');
  for (const { id } of await cards.execute()) {
    const row = await db.selectFrom("approvals").select("ask").where("id", "=", id).executeTakeFirstOrThrow();
    const { sealed }: StoredAsk = parseJson(row.ask);
    const document = sealed.documents.find(({ identity }) => identity === `draft of ${page}`);
    const shown = versions.find(({ version }) => String(version) === document?.version);
    if (shown && shown.step !== "discarded")
      await eraseOnCard(db, id, eraserOf(shown.lines), [sealed.op.name === "publish" ? "after" : "before"]);
  }
}
