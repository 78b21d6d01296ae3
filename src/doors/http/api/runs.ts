import { z } from "zod";
import { receiptOf } from "../../../audit/receipts.js";
import { runNamed, sessionWithId } from "../../../audit/runs.js";
import { complaint } from "../../../config/explain.js";
import { jsonObject } from "../../../config/values.js";
import { MESSAGE_BYTES, QUESTION_BYTES } from "../../../core/base/limits.js";
import { recordedText } from "../../../core/chain/entries.js";
import type { Session } from "../../../core/chain/rows.js";
import { markUntrusted } from "../../../core/fence/envelope.js";
import { actingIn, idOf } from "../../../core/gate/access.js";
import { marksOfHistory } from "../../../core/gate/history.js";
import type { Marks } from "../../../core/gate/marks.js";
import { hear, hearText } from "../../../core/sessions/runs.js";
import { finishRun, nextRun, ownerOf, startSession } from "../../../core/sessions/sessions.js";
import { planRun } from "../../../host/planner.js";
import { countStart } from "../../../host/quotas.js";
import { actingOnce } from "../once.js";
import { receiptResult, runResult, sessionResult } from "../results.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";
import { checkedFacts, checkedOwner } from "./facts.js";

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

/** The user for whom a token opens a session. */
export const ownerSchema = z
  .string()
  .optional()
  .describe(
    "One of your own users, who gets their own memories and strikes. Only from a token that an admin made.",
  );

const historySchema = z
  .enum(["empty", "kept", "untrusted"])
  .default("empty")
  .describe(
    "What the model has seen besides this session's calls. `kept` is this session's own, where only your code can write. `untrusted` marks the session.",
  );

/** Opening sessions and runs, ending runs, and their receipts. */
export function runRoutes({ service }: Site): Route[] {
  const { ledger } = service;
  const open = async (agent: string, person: string, from?: Session) => {
    const policy = service.policyOf(agent)();
    await countStart(ledger, policy, person, Date.now());
    const session = await startSession(ledger, ownerOf(policy, person), Date.now(), from);
    return whole({ session: session.id, agent: session.agent, marks: session.memory.marks });
  };
  const mark = (session: string, marks: Marks) =>
    ledger.inSession(session, (transaction) => hear(transaction, marks, Date.now()));
  const receipt = async (run: string) => receiptOf(ledger, await runNamed(ledger, run));
  return [
    actingOnce(service, {
      method: "POST",
      path: "/api/v1/agents/:id/sessions",
      summary: "Open a session for a model context that is empty",
      access: { who: "bearer", subject: "agent" },
      body: z.strictObject({ owner: ownerSchema }),
      result: sessionResult,
      act: ({ id, actor, body }) => open(id, idOf(checkedOwner(actor().starter, body.owner))),
      replay: (kept) => kept,
    }),
    actingOnce(service, {
      method: "POST",
      path: "/api/v1/sessions/:id/forks",
      summary: "Open a session that goes on from this one, with its marks",
      access: { who: "bearer", subject: "drive session" },
      body: z.strictObject({}),
      result: sessionResult,
      act: async ({ id }) => {
        const from = await sessionWithId(ledger, id);
        return open(from.agent, from.owner, from);
      },
      replay: (kept) => kept,
    }),
    actingOnce(service, {
      method: "POST",
      path: "/api/v1/sessions/:id/runs",
      summary: "Start a run, and end the one before it unless that has an unused approval",
      access: { who: "bearer", subject: "drive session" },
      body: openingSchema.extend({ history: historySchema }),
      result: runResult,
      act: async ({ id, actor, body: { goal, typed, facts, history } }) => {
        const session = await sessionWithId(ledger, id);
        const { agent } = session;
        const starter = actingIn(actor().starter, session);
        const opening = {
          starter,
          facts: checkedFacts(service, agent, starter, facts),
          goal: goal ? { text: goal, typed } : undefined,
        };
        if (history !== "empty") await mark(id, marksOfHistory(history, session.run !== null));
        const policy = service.policyOf(agent)();
        await countStart(ledger, policy, session.owner, Date.now());
        const run = await nextRun(ledger, id, policy, opening, Date.now());
        const guard = () => service.guardFor(agent, { starter, run, runsFunctions: true });
        await planRun(policy.agent.grant.planner, run, run.terms.goal, { ledger, guard, log: service.log });
        const { lost } = await ledger.grant(run.terms.grant);
        return whole({ run: run.id, session: id, agent, lost });
      },
      replay: (kept) => kept,
    }),
    route({
      method: "POST",
      path: "/api/v1/runs/:id/hear",
      summary: "Mark the session for a text that your code gives the model, and get it fenced",
      access: { who: "bearer", subject: "drive run" },
      body: z.strictObject({
        text: z.string(),
        source: z.string().min(1).max(200).describe("Where it came from, for cards and receipts."),
        private: z.boolean().default(true).describe("False if anyone may read it."),
      }),
      bytes: MESSAGE_BYTES,
      result: z.object({ text: z.string().describe("The text in its fence, for the model.") }),
      async handle({ id, body }) {
        const { session, agent } = await runNamed(ledger, id);
        const source = recordedText(body.source, service.policyOf(agent)().project.secrets);
        await ledger.inSession(session, (transaction) =>
          hearText(transaction, source, body.private, Date.now()),
        );
        return { text: markUntrusted(body.text, body.source) };
      },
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
