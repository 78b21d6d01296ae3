// Finds, in the ledger, the tools that a gateway has refused as changed. No server is started for that.

import type { Project } from "../config/project.js";
import { integrationOf } from "../core/gate/marks.js";
import type { Ledger } from "../store/ledger.js";
import { integrationSummary } from "../tools/mcp/integrations.js";

/** How many of the newest runs, and of the newest pinnings, are searched. */
const SEARCHED = 200;

/** Every refusal of a changed definition, or of a server's changed code, gives this command. */
const REVIEW = "`mastbound integrations approve ";

/** A tool whose calls are refused until its integration is pinned again, and when that last happened. */
interface RefusedTool {
  readonly tool: string;
  readonly at: string;
}

/** An integration in a list. */
export type IntegrationStatus = ReturnType<typeof integrationSummary> & {
  readonly refused: readonly RefusedTool[];
};

/** Lists a project's integrations, each with the tools that were refused as changed since it was last pinned. */
export async function integrationStatuses(ledger: Ledger, project: Project): Promise<IntegrationStatus[]> {
  const listed = [...project.integrations.values()].map((one) => integrationSummary(project, one));
  const refused = await refusedTools(ledger, project.file, new Set(listed.flatMap(({ tools }) => tools)));
  return listed.map((one) => ({ ...one, refused: refused.filter(({ tool }) => one.tools.includes(tool)) }));
}

async function refusedTools(
  ledger: Ledger,
  project: string,
  pinned: ReadonlySet<string>,
): Promise<RefusedTool[]> {
  const latest = new Map<string, number>();
  for (const record of await ledger.recentRecordsWith(project, SEARCHED, REVIEW)) {
    if ((record.kind !== "decision" && record.kind !== "failure") || record.op === undefined) continue;
    const { name } = record.op;
    if (pinned.has(name) && record.reason.includes(REVIEW))
      latest.set(name, Math.max(record.at, latest.get(name) ?? 0));
  }
  if (latest.size === 0) return [];
  const pinnings = await ledger.history.latest(SEARCHED, { project, actions: ["pin.changed"] });
  const refused: RefusedTool[] = [];
  for (const [tool, at] of latest) {
    if (pinnings.some((pinning) => pinning.subject === integrationOf(tool) && pinning.at >= at)) continue;
    if (!(await passedSince(ledger, project, tool, at)))
      refused.push({ tool, at: new Date(at).toISOString() });
  }
  return refused;
}

/** Whether a later call got past the pin, as after the server went back or the lock file was replaced. */
async function passedSince(ledger: Ledger, project: string, tool: string, at: number): Promise<boolean> {
  return (await ledger.recentRecordsWith(project, SEARCHED, `"name":"${tool}"`)).some(
    (record) =>
      record.kind === "decision" && record.op.name === tool && record.verdict !== "refuse" && record.at > at,
  );
}
