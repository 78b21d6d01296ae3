// A text that an agent stored also lies wherever a call that held it was kept: beside records, on cards and in transcripts.
import type { Kysely } from "kysely";
import { jsonText, parseJson } from "../core/base/json-text.js";
import { isList, isObject, type Json, type JsonObject } from "../core/gate/json.js";
import type { Tables } from "./tables.js";

const ERASED = "(erased)";
/** A shorter line is erased only where it is a whole line too, since it turns up inside other words. */
const SHORTEST_SOUGHT = 8;
/** More lines than this are not looked for inside other lines, which would take quadratic time. */
const MOST_SOUGHT = 200;
const PAGE = 100;

/** A text that is to go, and where copies of it can be. */
export interface Erased {
  readonly project: string;
  /** If only one person could read it: their id. The same words in another's session are no copy. */
  readonly owner?: string;
  readonly lines: readonly string[];
  /** When it was first stored. */
  readonly since: number;
  /** The sessions that wrote it. */
  readonly writers: readonly string[];
  /** The mark of every session that has read it. */
  readonly source: string;
  /** What stands on each card that shows it to a session which never read it, as when one asks to publish another's draft. */
  readonly document?: string;
}

/** Overwrites every exact copy of a text's lines that is outside the chain. */
export async function eraseCopies(db: Kysely<Tables>, erased: Erased): Promise<void> {
  const { project, owner, since, writers, source, document } = erased;
  const without = eraserOf(erased.lines);
  const sessions = db
    .selectFrom("sessions")
    .select("id")
    .where((row) => row.and({ project, ...(owner !== undefined && { owner }) }))
    .where((row) =>
      row.or([
        row("memory", "like", `%${JSON.stringify(source)}%`),
        ...writers.map((id) => row("id", "=", id)),
      ]),
    );
  const runs = db
    .selectFrom("runs")
    .select("id")
    .where("project", "=", project)
    .where((row) => row("ended_at", "is", null).or("ended_at", ">=", since));
  for (const { id } of await runs.where("session", "in", sessions).execute())
    await eraseInRun(db, id, without);

  const named = document === undefined ? [] : [`%${JSON.stringify(document).replaceAll("\\", "%")}%`];
  const cards = db
    .selectFrom("approvals")
    .where("run", "in", runs)
    .where((row) =>
      row.or([row("session", "in", sessions), ...named.map((pattern) => row("ask", "like", pattern))]),
    );
  for (const { id } of await cards.select("id").execute()) {
    const { ask } =
      (await db.selectFrom("approvals").select("ask").where("id", "=", id).executeTakeFirst()) ?? {};
    const clean = ask && rewritten(ask, ["args", "change", "destinations"], without);
    if (!clean) continue;
    const card = db.updateTable("approvals").where("id", "=", id);
    await card.set({ ask: clean }).execute();
    await card.set({ status: "void" }).where("status", "in", ["pending", "approved"]).execute();
  }
}

async function eraseInRun(db: Kysely<Tables>, run: string, without: Eraser): Promise<void> {
  const places = [
    ["records", "kept", ["args"]],
    ["transcripts", "line", ["text", "args"]],
  ] as const;
  for (const [table, column, keys] of places) {
    const rows = db
      .selectFrom(table)
      .select(["seq", `${column} as json`])
      .where("run", "=", run)
      .orderBy("seq")
      .limit(PAGE);
    for (let after: number | undefined = 0; after !== undefined; ) {
      const page: { seq: number; json: string | null }[] = await rows.where("seq", ">", after).execute();
      for (const { seq, json } of page) {
        const clean = json && rewritten(json, keys, without);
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
}

type Eraser = (text: string) => string;

function eraserOf(lines: readonly string[]): Eraser {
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
