// Searching runs, alike for the command line, the API and the console.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { complaint } from "../config/explain.js";
import { duration, word } from "../config/values.js";
import { messageOf } from "../core/base/errors.js";
import { Outage } from "../core/base/outage.js";
import type { Run } from "../core/chain/rows.js";
import type { Ledger } from "../store/ledger.js";
import { type Activity, sumOf } from "../store/search/activity.js";
import { OUTCOMES, type RunQuery } from "../store/search/query.js";
import { prefixesIn } from "../store/search/terms.js";
import { runSummary } from "./runs.js";

const MOST_WORDS = 12;
/** How long a request may spend on catching the index up. */
const REQUEST_WAIT = 500;
const BACKGROUND_INTERVAL = 15_000;

const text = z
  .string()
  .max(500)
  .refine(
    (given) => prefixesIn(given).length > 0,
    complaint("has no letter or digit", "Give a word, an address or a name."),
  )
  .refine(
    (given) => prefixesIn(given).length <= MOST_WORDS,
    complaint(`has more than ${MOST_WORDS} words`, "Give the rarest of them."),
  );

/** A time. A date stands for the start of that day on this machine's clock, or of a later day. */
const moment = (daysLater: number) =>
  z
    .string()
    .refine(
      (given) => timeIn(given, daysLater) !== undefined,
      complaint("is no date or time", "Write it as 2027-01-31, 2027-01-31T09:00:00Z, or 7d for 7 days ago."),
    )
    .transform((given) => timeIn(given, daysLater));

/** The filters of a list of runs. */
export const runFiltersSchema = z
  .object({
    search: text.describe(
      "Words that start a word of its goal, destinations, sources, tools, agent or starter.",
    ),
    destination: text.describe("Where a call went, or would have gone."),
    source: text.describe("What it read: a tool, a page, a file or a URL."),
    tool: text.describe("A tool that it called."),
    agent: z.string().max(200).describe("Its agent's name."),
    person: z.string().max(200).describe("The name of whoever started it."),
    outcome: word(OUTCOMES).describe(
      "How a call ended (one to that destination or tool), or the run's status.",
    ),
    since: moment(0).describe("It started then or later: a date, a time, or how long ago."),
    until: moment(1).describe("It started before this time, or by the end of this date."),
  })
  .partial();

/** A run in a list, with what it did. */
export type ListedRun = ReturnType<typeof listedRun>;

/** Some runs, and the `before` that gives the older ones. `complete` is false while some runs are not yet indexed. */
export interface RunList<Row = ListedRun> {
  readonly runs: readonly Row[];
  readonly older?: string;
  readonly complete: boolean;
}

/** The `older` of an earlier list. */
export const cursorSchema = z
  .string()
  .regex(/^\d{1,15}-\w{1,64}$/)
  .transform((given) => {
    const [time, id = ""] = given.split("-");
    return { started_at: Number(time), id };
  });

/** Catches the index up for a moment. Returns whether it is complete. A ledger that cannot be written is still read. */
export function catchUpBriefly(ledger: Ledger): Promise<boolean> {
  return ledger.runIndex
    .catchUp({ signal: AbortSignal.timeout(REQUEST_WAIT), rest: 0.25 })
    .catch((error) => (error instanceof Outage ? false : Promise.reject(error)));
}

/** Lists the newest runs that match. `rowOf` gives each its form. */
export async function searchRuns<Row>(
  ledger: Ledger,
  query: RunQuery,
  limit: number,
  rowOf: (run: Run, activity: Activity) => Row,
): Promise<RunList<Row>> {
  const complete = await catchUpBriefly(ledger);
  const found = await ledger.runIndex.find(query, limit + 1);
  const last = found.length > limit ? found[limit - 1]?.run : undefined;
  return {
    runs: found.slice(0, limit).map(({ run, activity }) => rowOf(run, activity)),
    older: last && `${last.started_at}-${last.id}`,
    complete,
  };
}

/** A run's summary, its goal, and what it read and did. */
export function listedRun(run: Run, { read, did, counts }: Activity) {
  return { ...runSummary(run), goal: run.terms.goal, read, did, calls: sumOf(Object.values(counts)) };
}

/** Keeps a server's index close to current until the signal fires, and leaves most of the time to calls. */
export async function keepIndexed(
  ledger: Ledger,
  signal: AbortSignal,
  log: (line: string) => void,
): Promise<void> {
  while (await sleep(BACKGROUND_INTERVAL, true, { signal, ref: false }).catch(() => false)) {
    await ledger.runIndex.catchUp({ signal, rest: 3 }).catch((error) => {
      if (!(error instanceof Outage)) log(`runs could not be indexed: ${messageOf(error)}`);
    });
  }
}

function timeIn(given: string, daysLater: number): number | undefined {
  if (z.iso.date().safeParse(given).success) {
    const day = new Date(`${given}T00:00`);
    return day.setDate(day.getDate() + daysLater);
  }
  if (z.iso.datetime({ offset: true, local: true }).safeParse(given).success) return Date.parse(given);
  const ago = duration.safeParse(given).data;
  return ago === undefined ? undefined : Date.now() - ago;
}
