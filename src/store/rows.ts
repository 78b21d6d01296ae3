import { parseJson } from "../core/base/json-text.js";
import type { Approval, Run, Session } from "../core/chain/rows.js";
import type { Tables } from "./tables.js";

/** A session from its row. */
export function sessionFrom(row: Tables["sessions"]): Session {
  return { ...row, memory: parseJson(row.memory) };
}

/** A run from its row. */
export function runFrom({ indexed: _, ...row }: Tables["runs"]): Run {
  return { ...row, terms: parseJson(row.terms), tally: parseJson(row.tally) };
}

/** An approval from its row. */
export function approvalFrom({ audience: _, ...row }: Tables["approvals"]): Approval {
  return {
    ...row,
    ask: parseJson(row.ask),
    answer: row.answer === null ? undefined : parseJson(row.answer),
  };
}
