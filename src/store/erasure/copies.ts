// A text that an agent stored also lies wherever a call that held it was kept: beside records, on cards and in transcripts.
import type { Kysely } from "kysely";
import { jsonText, parseJson } from "../../core/base/json-text.js";
import { isList, isObject, type Json, type JsonObject } from "../../core/gate/json.js";
import type { Tables } from "../tables.js";

const ERASED = "(erased)";
/** The shortest line to erase inside other text. A shorter one is erased only where it is a whole line. */
const SHORTEST_SOUGHT = 8;
/** More lines than this are not looked for inside other lines, which would take quadratic time. */
const MOST_SOUGHT = 200;
const PAGE = 100;

/** Lines to erase, and a session that holds a copy of them. */
export interface Copy {
  readonly session: string;
  readonly lines: readonly string[];
  /** When it got them. A run that had ended by then has no copy. */
  readonly since: number;
  /** If it only read them: the record of that result. The same words before it are the session's own. */
  readonly result?: { readonly run: string; readonly seq: number };
}

/** A project's sessions that have the mark of a source. */
export function sessionsMarked(db: Kysely<Tables>, project: string, source: string) {
  return db
    .selectFrom("sessions")
    .where("sessions.project", "=", project)
    .where("sessions.memory", "like", `%${JSON.stringify(source)}%`);
}

/** Overwrites every exact copy of the lines that one session holds outside the chain. */
export async function eraseCopy(db: Kysely<Tables>, { session, lines, since, result }: Copy): Promise<void> {
  if (lines.length === 0) return;
  const without = eraserOf(lines);
  const runs = db
    .selectFrom("runs")
    .select("id")
    .where("session", "=", session)
    .where((row) => row("ended_at", "is", null).or("ended_at", ">=", since));
  for (const { id: run } of await runs.execute()) {
    const after = run === result?.run ? result.seq : 0;
    await eraseRows(db, "records", run, after, (json) => rewritten(json, ["args"], without));
    let reached = after === 0;
    await eraseRows(db, "transcripts", run, 0, (json) => {
      const clean = rewritten(json, ["text", "args"], without);
      reached ||= clean !== undefined && isResultLine(json);
      return reached ? clean : undefined;
    });
    const cards = db.selectFrom("approvals").select("id").where("run", "=", run);
    for (const { id } of await cards.where("created_at", ">=", result ? since : 0).execute())
      await eraseOnCard(db, id, without, ["args", "change", "destinations"]);
  }
}

/** Overwrites the lines in all that is under these keys of an ask. If there were any, the ask is void. */
export async function eraseOnCard(
  db: Kysely<Tables>,
  id: string,
  without: Eraser,
  keys: readonly string[],
): Promise<void> {
  const row = await db.selectFrom("approvals").select("ask").where("id", "=", id).executeTakeFirst();
  const clean = row && rewritten(row.ask, keys, without);
  if (!clean) return;
  const card = db.updateTable("approvals").where("id", "=", id);
  await card.set({ ask: clean }).execute();
  await card.set({ status: "void" }).where("status", "in", ["pending", "approved"]).execute();
}

async function eraseRows(
  db: Kysely<Tables>,
  table: "records" | "transcripts",
  run: string,
  first: number,
  cleaned: (json: string) => string | undefined,
): Promise<void> {
  const column = table === "records" ? "kept" : "line";
  const rows = db
    .selectFrom(table)
    .select(["seq", `${column} as json`])
    .where("run", "=", run)
    .orderBy("seq")
    .limit(PAGE);
  for (let after: number | undefined = first; after !== undefined; ) {
    const page: { seq: number; json: string | null }[] = await rows.where("seq", ">", after).execute();
    for (const { seq, json } of page) {
      const clean = json && cleaned(json);
      if (clean)
        await db
          .updateTable(table)
          .set(column, clean)
          .where("run", "=", run)
          .where("seq", "=", seq)
          .execute();
    }
    after = page[PAGE - 1]?.seq;
  }
}

function isResultLine(json: string): boolean {
  const { line }: JsonObject = parseJson(json);
  return isObject(line) && line.kind === "result";
}

type Eraser = (text: string) => string;

/** Puts a marker in the place of each of these lines. */
export function eraserOf(lines: readonly string[]): Eraser {
  const whole = new Set(lines.map((line) => line.trim()).filter((line) => /[\p{L}\p{N}]/u.test(line)));
  // A result quotes a text as JSON.
  const sought = [...whole].slice(0, MOST_SOUGHT).flatMap((line) => {
    const quoted = JSON.stringify(line);
    return line.length < SHORTEST_SOUGHT ? [quoted] : [quoted.slice(1, -1), line];
  });
  sought.sort((a, b) => b.length - a.length);
  return (text) => {
    const rest = text.replace(/.+/g, (line) => (whole.has(line.trim()) ? ERASED : line));
    return sought.reduce((left, line) => left.replaceAll(line, ERASED), rest);
  };
}

/** Stored JSON without the text in all that is under these keys. Undefined if it held none. */
function rewritten(json: string, keys: readonly string[], without: Eraser): string | undefined {
  let found = false;
  const clean = (value: Json, inside: boolean): Json => {
    if (isList(value)) return value.map((item) => clean(item, inside));
    if (isObject(value)) return cleanIn(value, inside);
    const left = inside && typeof value === "string" ? without(value) : value;
    found ||= left !== value;
    return left;
  };
  const cleanIn = (object: JsonObject, inside: boolean): JsonObject =>
    Object.fromEntries(
      Object.entries(object).map(([key, value]) => [key, clean(value, inside || keys.includes(key))]),
    );
  // `parts` is a second copy, from which secrets would be put back.
  const { parts: _, ...left } = cleanIn(parseJson(json), false);
  return found ? jsonText(left) : undefined;
}
