// Finds runs in the index. No statement reads more than a few thousand rows, and other work runs between them.
import { setImmediate as nextTurn } from "node:timers/promises";
import { type Kysely, sql } from "kysely";
import type { Run } from "../../core/chain/rows.js";
import { runFrom } from "../rows.js";
import type { Tables } from "../tables.js";
import { CALL_OUTCOMES, type CallOutcome, type Field, nameTerm, prefixesIn } from "./terms.js";

/** A condition with fewer entries than this leads straight to its runs. */
const FEW = 1000;
/** Otherwise the runs are tested in order, this many to a statement. */
const WINDOW = 500;

/** What `outcome` can be: how one of a run's calls ended, or whether the run itself has. */
export const OUTCOMES = [...CALL_OUTCOMES, "open", "ended"] as const;

/** A run's place in the list. */
type RunCursor = Pick<Run, "started_at" | "id">;

/** What a run must match. With `destination` or `tool`, a call's `outcome` must be that of a call which has it. */
export interface RunQuery {
  readonly project?: string;
  readonly owner?: string;
  /** The id of the token or connection that started it. */
  readonly credential?: string;
  readonly search?: string;
  readonly destination?: string;
  readonly source?: string;
  readonly tool?: string;
  readonly agent?: string;
  readonly person?: string;
  readonly outcome?: (typeof OUTCOMES)[number];
  /** It started at or after `since`, and before `until`. */
  readonly since?: number;
  readonly until?: number;
  readonly before?: RunCursor;
}

interface Condition {
  readonly term: string;
  readonly isPrefix?: boolean;
  readonly field?: Field;
  readonly outcome?: CallOutcome;
}

/** Whether a query needs the index, and not only the runs' own rows. */
export function needsIndex(query: RunQuery): boolean {
  return conditionsOf(query).length > 0;
}

/** Returns the newest runs that match. */
export async function matchingRuns(db: Kysely<Tables>, query: RunQuery, limit: number): Promise<Run[]> {
  const conditions = await rarestFirst(db, conditionsOf(query));
  const matching = (...tests: ReturnType<typeof sql<boolean>>[]) =>
    sql.join([...conditions.map(holdsFor), ...statusTests(query), ...tests], sql` and `);
  const newest = sql`order by started_at desc, id desc`;
  const [rarest] = conditions;
  if (rarest && rarest.entries < FEW) {
    // SQLite keeps the order of a cross join, and so starts from the few entries.
    const { rows } = await sql<Tables["runs"]>`
      select runs.* from (select distinct run from run_terms where ${termTest(rarest)}) as found cross join runs
      where runs.id = found.run and ${matching(inRange(query))} ${newest} limit ${limit}`.execute(db);
    return rows.map(runFrom);
  }
  const found: Run[] = [];
  const isFiltered = rarest !== undefined || query.outcome !== undefined;
  for (let { before } = query; ; await nextTurn()) {
    const range = inRange({ ...query, before });
    const edge = sql<RunCursor>`select started_at, id from runs where ${range} ${newest} limit 1 offset ${WINDOW - 1}`;
    [before] = isFiltered ? (await edge.execute(db)).rows : [];
    const floor = before ? [sql<boolean>`(started_at, id) >= (${before.started_at}, ${before.id})`] : [];
    const { rows } = await sql<Tables["runs"]>`
      select * from runs where ${matching(range, ...floor)} ${newest} limit ${limit - found.length}`.execute(
      db,
    );
    for (const row of rows) found.push(runFrom(row));
    if (before === undefined || found.length === limit) return found;
  }
}

function conditionsOf(query: RunQuery): Condition[] {
  const outcome = CALL_OUTCOMES.find((one) => one === query.outcome);
  const prefixes = (text = "", place: Partial<Condition> = {}) =>
    prefixesIn(text).map((term) => ({ term, isPrefix: true, ...place }));
  const named = (field: Field, name?: string) =>
    name === undefined ? [] : [{ term: nameTerm(name), field }];
  return [
    ...prefixes(query.search),
    ...prefixes(query.destination, { field: "destination", outcome }),
    ...prefixes(query.tool, { field: "tool", outcome }),
    ...prefixes(query.source, { field: "source" }),
    ...named("agent", query.agent),
    ...named("person", query.person),
    ...named("credential", query.credential),
    ...named("outcome", outcome),
  ];
}

async function rarestFirst(db: Kysely<Tables>, conditions: readonly Condition[]) {
  const counted: (Condition & { entries: number })[] = [];
  for (const condition of conditions) {
    const { rows } = await sql<{ entries: number }>`
      select count(*) as entries
      from (select term from run_terms where ${termTest(condition)} order by term limit ${FEW}) as few`.execute(
      db,
    );
    counted.push({ ...condition, entries: rows[0]?.entries ?? 0 });
  }
  return counted.sort((a, b) => a.entries - b.entries);
}

function termTest({ term, isPrefix }: Condition) {
  return isPrefix ? sql`term >= ${term} and term < ${`${term}\u{10ffff}`}` : sql`term = ${term}`;
}

/** It is a subquery for each run, since PostgreSQL may answer `exists` by reading all of a common term's entries. */
function holdsFor(condition: Condition) {
  const { field, outcome } = condition;
  const place = [field && sql`and field = ${field}`, outcome && sql`and outcome = ${outcome}`];
  return sql`(select 1 from run_terms where run = runs.id and ${termTest(condition)}
    ${sql.join(
      place.map((test) => test ?? sql``),
      sql` `,
    )} limit 1) is not null`;
}

function statusTests({ outcome }: RunQuery) {
  if (outcome === "open") return [sql`ended_at is null`];
  return outcome === "ended" ? [sql`ended_at is not null`] : [];
}

/** The tests that the indexes of `runs` answer. It has one upper bound, or SQLite might start from the wrong one. */
function inRange({ project, owner, since, until, before }: RunQuery) {
  const end =
    until === undefined || (before && before.started_at < until) ? before : { started_at: until, id: "" };
  const tests = [
    sql`true`,
    project !== undefined && sql`project = ${project}`,
    owner !== undefined && sql`owner = ${owner}`,
    since !== undefined && sql`started_at >= ${since}`,
    end !== undefined && sql`(started_at, id) < (${end.started_at}, ${end.id})`,
  ];
  return sql<boolean>`${sql.join(tests.filter(Boolean), sql` and `)}`;
}
