import type { Kysely } from "kysely";
import { closeSessions } from "./closing.js";
import type { Scope } from "./people.js";
import type { Tables } from "./tables.js";

/** How many sessions, memories and credentials an agent had. */
export interface AgentHoldings {
  readonly sessions: number;
  readonly memories: number;
  readonly credentials: number;
}

/** The id given to a removed agent's rows. No declaration can have it. */
const REMOVED = "*removed";

/** Detaches an agent's name from everything stored under it, in the caller's transaction. Its runs stay as records. */
export async function removeAgent(
  db: Kysely<Tables>,
  which: { readonly project: string; readonly agent: string },
  now: number,
): Promise<AgentHoldings> {
  await closeSessions(db, which, now);
  const sessions = await db
    .updateTable("sessions")
    .set({ agent_id: REMOVED })
    .where((row) => row.and(which))
    .where((row) => row("agent_id", "is", null).or("agent_id", "!=", REMOVED))
    .executeTakeFirstOrThrow();
  const memories = await db
    .deleteFrom("memories")
    .where((row) => row.and(which))
    .executeTakeFirstOrThrow();
  const unrevoked = db.selectFrom("credentials").select(["id", "scope"]).where("revoked_at", "is", null);
  let credentials = 0;
  for (const { id, scope: stored } of await unrevoked.where("project", "=", which.project).execute()) {
    const scope: Scope | null = JSON.parse(stored ?? "null");
    if (!scope?.agents.includes(which.agent)) continue;
    const agents = scope.agents.filter((agent) => agent !== which.agent);
    const change =
      agents.length === 0 ? { revoked_at: now } : { scope: JSON.stringify({ ...scope, agents }) };
    await db.updateTable("credentials").set(change).where("id", "=", id).execute();
    credentials += 1;
  }
  return {
    sessions: Number(sessions.numUpdatedRows),
    memories: Number(memories.numDeletedRows),
    credentials,
  };
}
