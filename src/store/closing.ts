import type { Kysely } from "kysely";
import type { Tables } from "./tables.js";

/** A person's sessions, or an agent's. */
export type SessionFilter = { readonly owner: string } | { readonly project: string; readonly agent: string };

/** Closes sessions and voids their approvals, in the caller's transaction. The first statement locks them. */
export async function closeSessions(db: Kysely<Tables>, filter: SessionFilter, now: number): Promise<void> {
  await db
    .updateTable("sessions")
    .set((row) => ({ standing: null, closed_at: row.fn.coalesce("closed_at", row.val(now)) }))
    .where((row) => row.and(filter))
    .execute();
  const sessions = db
    .selectFrom("sessions")
    .select("id")
    .where((row) => row.and(filter));
  await db
    .updateTable("approvals")
    .set({ status: "void" })
    .where("status", "in", ["pending", "approved"])
    .where("session", "in", sessions)
    .execute();
}
