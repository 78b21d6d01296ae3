// The storms of the full form and of the short one, and what each must have put to the test.
import { countCutOff } from "./checks.js";

const POSTGRES = { database: "postgres", replicas: 3 };
const SQLITE = { database: "sqlite", replicas: 4 };
const LONG = { sessions: 200, length: 100, atOnce: 12 };
const BRIEF = { sessions: 9, length: 40, atOnce: 9 };
const CRAMPED = { replicas: 2, sessions: 3, length: 40, atOnce: 3, faults: ["fill"] };

const repeated = (count, faults) => Array(count).fill(faults).flat();
const kills = (count) => repeated(count, "kill");

export const FULL = {
  postgres: {
    ...POSTGRES,
    ...LONG,
    faults: repeated(10, [...kills(4), "cut", ...kills(3), "crash", ...kills(3), "cut"]),
  },
  sqlite: { ...SQLITE, ...LONG, faults: kills(100) },
  "postgres-disk": { ...CRAMPED, ...POSTGRES, sessions: 24, faults: repeated(5, "fill") },
  "sqlite-disk": { ...CRAMPED, ...SQLITE, sessions: 24, faults: repeated(5, "fill") },
};

export const SHORT = {
  postgres: { ...POSTGRES, ...BRIEF, faults: ["kill", "cut", "crash", "kill"] },
  sqlite: { ...SQLITE, ...BRIEF, faults: kills(2) },
  "postgres-disk": { ...POSTGRES, ...CRAMPED },
  "sqlite-disk": { ...SQLITE, ...CRAMPED },
};

/** What happened in a storm, and the least that its plan calls for. A quiet run must not pass for a proof. */
export function exercised({ sessions, length, faults }, history) {
  const { struck, raced, troubles, made, acts } = history;
  const planned = (...names) => faults.filter((fault) => names.includes(fault)).length;
  const count = (what, got, least) => ({ what, got, least });
  return [
    count("calls", made, sessions * length),
    count("acts that the tools logged", acts.length, (sessions * length) / 4),
    count("SIGKILLs", struck.kills, planned("kill")),
    count("acts cut off before their result", countCutOff(history), planned("kill")),
    count("database crashes", struck.crashes, planned("crash")),
    count("connections cut", struck.connections, planned("cut")),
    count("full disks", struck.fills, planned("fill")),
    count("refusals that named the trouble", troubles.length, planned("crash", "fill")),
    count("approvals raced, one resume winning", raced.approvals, Math.ceil(sessions / 4)),
    count("permits raced past their times", raced.permits, Math.ceil(sessions / 4)),
    count("budgets raced past their end", raced.budgets, Math.ceil(sessions / 10)),
  ].filter(({ got, least }) => got > 0 || least > 0);
}
