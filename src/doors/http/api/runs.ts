import { z } from "zod";
import { receiptOf } from "../../../audit/receipts.js";
import { runNamed, sessionWithId } from "../../../audit/runs.js";
import { complaint } from "../../../config/explain.js";
import { jsonObject } from "../../../config/values.js";
import { QUESTION_BYTES } from "../../../core/base/limits.js";
import type { Session } from "../../../core/chain/rows.js";
import { idOf } from "../../../core/gate/access.js";
import { finishRun, nextRun, ownerOf, startSession } from "../../../core/sessions/sessions.js";
import { actingOnce } from "../once.js";
import { receiptResult, runResult, sessionResult } from "../results.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";
import { checkedFacts } from "./facts.js";

/** What a host gives a new run. */
export const openingSchema = z.strictObject({
  goal: z.string().optional(),
  typed: z
    .boolean()
    .default(false)
    .describe("Whether a person typed the goal. If not, it marks the session and vouches for nothing."),
  facts: jsonObject
    .refine(
      (facts) => Buffer.byteLength(JSON.stringify(facts)) <= QUESTION_BYTES,
      complaint(`is over the size limit of ${QUESTION_BYTES / 1024} KiB`, "Give only what permits test."),
    )
    .optional()
    .describe(
      "What your own code knows, for permits and constraints with `from: run.NAME`. It counts only from an admin, or a token that an admin made.",
    ),
});

/** Opening sessions and runs, ending runs, and their receipts. */
export function runRoutes({ service }: Site): Route[] {
  const { ledger } = service;
  const open = async (agent: string, person: string, from?: Session) => {
    const session = await startSession(ledger, ownerOf(service.policyOf(agent)(), person), Date.now(), from);
    return whole({ session: session.id, agent: session.agent, marks: session.memory.marks });
  };
  const receipt = async (run: string) => receiptOf(ledger, await runNamed(ledger, run));
  return [
    actingOnce(service, {
      method: "POST",
      path: "/api/v1/agents/:id/sessions",
      summary: "Open a session for a model context that is empty",
      access: { who: "bearer", subject: "agent" },
      body: z.strictObject({}),
      result: sessionResult,
      act: ({ id, actor }) => open(id, idOf(actor().starter)),
      replay: (kept) => kept,
    }),
    actingOnce(service, {
      method: "POST",
      path: "/api/v1/sessions/:id/forks",
      summary: "Open a session that goes on from this one, with its marks",
      access: { who: "bearer", subject: "drive session" },
      body: z.strictObject({}),
      result: sessionResult,
      act: async ({ id, actor }) => {
        const from = await sessionWithId(ledger, id);
        return open(from.agent, idOf(actor().starter), from);
      },
      replay: (kept) => kept,
    }),
    actingOnce(service, {
      method: "POST",
      path: "/api/v1/sessions/:id/runs",
      summary: "Start a run, and end the one before it unless that has an unused approval",
      access: { who: "bearer", subject: "drive session" },
      body: openingSchema,
      result: runResult,
      act: async ({ id, actor, body: { goal, typed, facts } }) => {
        const { agent } = await sessionWithId(ledger, id);
        const { starter } = actor();
        const opening = {
          starter,
          facts: checkedFacts(service, agent, starter, facts),
          goal: goal ? { text: goal, typed } : undefined,
        };
        const run = await nextRun(ledger, id, service.policyOf(agent)(), opening, Date.now());
        const { lost } = await ledger.grant(run.terms.grant);
        return whole({ run: run.id, session: id, agent, lost });
      },
      replay: (kept) => kept,
    }),
    route({
      method: "POST",
      path: "/api/v1/runs/:id/end",
      summary: "End a run, if it has not ended, and get its receipt",
      access: { who: "bearer", subject: "drive run" },
      result: receiptResult,
      handle: async ({ id, actor }) => {
        const run = await runNamed(ledger, id);
        await finishRun(ledger, run, `${actor().starter.name} ended it`, Date.now());
        return receipt(id);
      },
    }),
    route({
      method: "GET",
      path: "/api/v1/runs/:id/receipt",
      summary: "Get the signed receipt of a run, as far as it has come",
      access: { who: "bearer", subject: "see run" },
      result: receiptResult,
      handle: ({ id }) => receipt(id),
    }),
  ];
}

/** Wraps a reply that holds no content, and so can be stored unchanged for retries. */
function whole<Reply>(reply: Reply): { reply: Reply; kept: Reply } {
  return { reply, kept: reply };
}
