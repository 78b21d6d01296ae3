// The storms of the full form and of the short one, and what each must have put to the test.
import { countCutOff, countLostReads } from "./checks.js";

const POSTGRES = { database: "postgres", replicas: 3 };
const SQLITE = { database: "sqlite", replicas: 4 };
const BRIEF = { sessions: 8, length: 40, atOnce: 8 };
const CRAMPED = { replicas: 2, sessions: 3, length: 40, atOnce: 3, faults: ["fill"] };
const CALLS_PER_KILL = 8;
const KILLS = ["kill", "write", "undo"];

/** Of every 20 kills, one strikes a write to a file, and the next one that run's undo. */
const killNumber = (at) => ({ 4: "write", 5: "undo" })[at % 20] ?? "kill";

/** For every 100 kills, PostgreSQL crashes once, and has all its connections cut twice. */
const outageAfter = (at) => ({ 10: "cut", 30: "crash", 70: "cut" })[at % 100] ?? [];

/** The storms of the full form, with this many kills on each database. */
export function full(kills) {
  const numbers = [...Array(kills).keys()];
  const sessions = Math.max(BRIEF.sessions, Math.ceil((kills * CALLS_PER_KILL) / BRIEF.length));
  const long = { ...BRIEF, sessions, atOnce: 16, quick: true };
  const filled = { sessions: 24, faults: Array(5).fill("fill") };
  return {
    postgres: {
      ...POSTGRES,
      ...long,
      faults: numbers.flatMap((at) => [killNumber(at), outageAfter(at)].flat()),
    },
    sqlite: { ...SQLITE, ...long, faults: numbers.map(killNumber) },
    "postgres-disk": { ...CRAMPED, ...POSTGRES, ...filled },
    "sqlite-disk": { ...CRAMPED, ...SQLITE, ...filled },
  };
}

export const SHORT = {
  postgres: { ...POSTGRES, ...BRIEF, faults: ["write", "cut", "crash", "undo"] },
  sqlite: { ...SQLITE, ...BRIEF, faults: KILLS },
  "postgres-disk": { ...POSTGRES, ...CRAMPED },
  "sqlite-disk": { ...SQLITE, ...CRAMPED },
};

/** What happened in a storm, and the least that its plan calls for. A quiet run must not pass for a proof. */
export function exercised({ sessions, length, faults }, history) {
  const { struck, raced, troubles, made, acts, bills, undos } = history;
  const planned = (...names) => faults.filter((fault) => names.includes(fault)).length;
  const count = (what, got, least) => ({ what, got, least });
  return [
    count("Calls", made, sessions * length),
    count("Acts that the tools logged", acts.length, (sessions * length) / 4),
    count("Model requests billed", bills.length, sessions),
    count("SIGKILLs", struck.kills, planned(...KILLS)),
    count("Requests that they broke", struck.requests, planned(...KILLS)),
    count("Acts cut off before their result", countCutOff(history), planned("kill", "write")),
    count("Undos killed, then finished or taken back", undos.length, planned("undo")),
    count("Database crashes", history.crashes.length, planned("crash")),
    count("Reads whose record a crash lost", countLostReads(history), 0),
    count("Connections cut", struck.connections, planned("cut")),
    count("Full disks", struck.fills, planned("fill")),
    count("Refusals that named the trouble", troubles.length, planned("crash", "fill")),
    count("Approvals raced, one resume winning", raced.approvals, Math.ceil(sessions / 4)),
    count("Permits raced past their `times`", raced.permits, Math.ceil(sessions / 4)),
    count("Plans raced past their `times`", raced.plans, Math.ceil(sessions / 4)),
    count("Totals raced past their end", raced.totals, Math.ceil(sessions / 10)),
    count("Budgets raced past their end", raced.budgets, Math.floor(sessions / 8)),
    count("Money raced past its end", raced.spending, Math.floor(sessions / 8)),
  ];
}
