import type { Audit, RunFault } from "../guard/audit.js";

/** One line for each broken run. */
export function faultLines(faults: readonly RunFault[]): string[] {
  return faults.map(({ run, fault }) => `${run}: ${fault}`);
}

/** What an audit found, for a terminal. */
export function auditLines({ ok, runs, records, faults }: Audit): string[] {
  const verdict = ok ? "Every chain is intact." : `Broken chains: ${faults.length}.`;
  return [...faultLines(faults), `Runs: ${runs}. Records: ${records}. ${verdict}`];
}
