import { z } from "zod";
import { answerApproval, mayAnswer, scopesFor } from "../../../core/approvals/answer.js";
import { MastboundError } from "../../../core/base/errors.js";
import type { Approval } from "../../../core/chain/rows.js";
import { may } from "../../../core/gate/access.js";
import { SCOPES } from "../../../core/gate/approvals/answers.js";
import type { Principal } from "../../../core/gate/state.js";
import { permitYaml } from "../../../editing/add-permit.js";
import { permitWriter } from "../../../host/approvals.js";
import type { Service } from "../../../host/service.js";
import { findDecision } from "../../../host/why/find.js";
import { explain, whySections } from "../../../host/why/why.js";
import { type Card, cardOf, targetOf } from "../../../oversight/cards/card.js";
import { rememberedTraces } from "../../../oversight/cards/origins.js";
import { checkAccess } from "../access.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

const MOST_ROWS = 200;

/** A card as one person sees it: with only the answers that they may give. */
export interface CardView extends Card {
  /** `unused` is approved, and expired before its call was made. */
  readonly status: Approval["status"] | "expired" | "unused";
  readonly answer?: Approval["answer"];
  readonly permit_yaml?: string;
  /** Where approvers are named, the run's owner sees the card, and cannot answer it. */
  readonly may_answer: boolean;
  /** A named approver sees the card, and not the run. */
  readonly sees_run: boolean;
  /** Given while a pause covers its run, so that the call would be refused whatever the answer. */
  readonly paused_until?: number;
}

/** A waiting call in a list. */
export interface InboxRow extends Pick<Card, "id" | "seal" | "agent" | "owner" | "tool" | "created_at"> {
  readonly where: string;
}

/** The oldest calls that wait for a person, and how many do. */
export interface InboxView {
  readonly rows: readonly InboxRow[];
  readonly waiting: number;
}

const answerSchema = z
  .strictObject({
    seal: z.string().max(200),
    answer: z.enum([...SCOPES, "deny"]),
    planted: z.boolean().optional(),
    widen: z.array(z.string()).optional(),
    struck: z.array(z.int()).optional(),
  })
  .refine(({ answer, planted }) => !planted || answer === "deny", "planted goes only with deny");

/** The inbox, a card, and its answer. */
export function approvalRoutes({ service }: Site): Route[] {
  const { ledger, machine } = service;
  const trace = rememberedTraces();
  return [
    route({
      method: "GET",
      path: "/api/console/approvals",
      summary: "The calls that wait for this person",
      access: { who: "person" },
      handle: async ({ actor }): Promise<InboxView> => {
        const waiting = await waitingFor(service, actor().starter);
        const shown = await Promise.all(waiting.slice(0, MOST_ROWS).map((id) => ledger.approval(id)));
        return {
          rows: shown.flatMap((approval) => (approval ? rowOf(approval) : [])),
          waiting: waiting.length,
        };
      },
    }),
    route({
      method: "GET",
      path: "/api/console/approvals/:id",
      summary: "One card, whether or not it still waits",
      access: { who: "person", subject: "see approval" },
      handle: async ({ actor, id }) => {
        const approval = await ledger.approval(id);
        if (!approval) throw new MastboundError("not_found", "you have no such approval", "Check its id.");
        return viewOf(service, approval, await cardOf(ledger, approval, trace), actor().starter);
      },
    }),
    route({
      method: "GET",
      path: "/api/console/approvals/:id/why",
      summary: "Which read brought each mark behind a card, and what would stop the ask",
      access: { who: "person", subject: "see approval" },
      handle: async ({ actor, id }) => {
        const found = await findDecision(ledger, id);
        // It quotes the session's earlier calls, which a named approver does not see.
        await checkAccess({ who: "person", subject: "see session" }, actor().starter, found.run.session, {
          ledger,
          project: service.config,
        });
        return whySections(await explain(ledger, machine, found));
      },
    }),
    route({
      method: "POST",
      path: "/api/console/approvals/:id/answer",
      summary: "Answer the card that bore this seal",
      access: { who: "person", subject: "answer approval" },
      body: answerSchema,
      handle: ({ actor, id, body }) =>
        answerApproval(ledger, { ...body, id, by: actor().starter }, Date.now(), permitWriter(machine)),
    }),
  ];
}

/** The ids of this project's approvals that a person may answer now, the oldest first. */
export async function waitingFor({ ledger, config }: Service, person: Principal): Promise<string[]> {
  const waiting = await ledger.waitingAudiences(Date.now());
  return waiting
    .filter((audience) => audience.project === config && may(person, { kind: "answer", ...audience }))
    .map(({ id }) => id);
}

function rowOf(approval: Approval): InboxRow {
  const { id, ask, created_at } = approval;
  return {
    id,
    seal: ask.seal,
    agent: ask.agent,
    owner: ask.sealed.owner,
    tool: ask.sealed.op.name,
    where: targetOf(approval),
    created_at: new Date(created_at).toISOString(),
  };
}

function statusOf({ status, expires_at }: Approval): CardView["status"] {
  if (Date.now() < expires_at) return status;
  return status === "pending" ? "expired" : status === "approved" ? "unused" : status;
}

async function viewOf(
  { ledger }: Service,
  approval: Approval,
  card: Card,
  person: Principal,
): Promise<CardView> {
  const run = await ledger.run(approval.run);
  const { project, agent, supervisors = [], sealed } = approval.ask;
  const pauses = (await ledger.protections.covering(project, sealed.owner, Date.now())).filter(
    ({ kind, name }) => kind === "pause" && [agent, ...supervisors].includes(name),
  );
  return {
    ...card,
    scopes: await scopesFor(ledger, approval, person),
    may_answer: mayAnswer(approval, person),
    status: statusOf(approval),
    answer: approval.answer,
    paused_until: pauses.length > 0 ? Math.max(...pauses.map(({ until }) => until)) : undefined,
    permit_yaml: card.permit && [card.permit, ...card.also].map(permitYaml).join("\n"),
    sees_run: run !== undefined && may(person, { kind: "see run", starter: run.terms.starter }),
  };
}
