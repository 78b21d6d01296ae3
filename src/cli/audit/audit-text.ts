import { deedText, detailLines } from "../../audit/history-wording.js";
import type { Audit, RunFault } from "../../audit/verify.js";
import type { Change } from "../../store/history.js";
import { timeOf } from "../output.js";

/** One line for each broken run. */
export function faultLines(faults: readonly RunFault[]): string[] {
  return faults.map(({ run, fault }) => `${run}: ${fault}`);
}

/** What an audit found, for a terminal. */
export function auditLines({ ok, runs, records, faults }: Audit): string[] {
  const verdict = ok ? "Every chain is intact." : `Broken chains: ${faults.length}.`;
  return [...faultLines(faults), `Runs: ${runs}. Records: ${records}. ${verdict}`];
}

/** The history, for a terminal. */
export function historyLines(changes: readonly Change[]): string[] {
  if (changes.length === 0) return ["Nothing has been changed."];
  const severalProjects = new Set(changes.flatMap(({ project }) => project ?? [])).size > 1;
  return changes.flatMap((change) => [
    `${timeOf(change.at)}  ${deedText(change)} (${change.via})`,
    ...(severalProjects && change.project ? [`  project: ${change.project}`] : []),
    ...detailLines(change).map((line) => `  ${line}`),
  ]);
}
