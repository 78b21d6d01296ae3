import { z } from "zod";
import { agentsIn } from "../../../analysis/commands/check.js";
import { sessionWithId } from "../../../audit/runs.js";
import { redactStart } from "../../../core/chain/redaction.js";
import { idOf, may } from "../../../core/gate/access.js";
import { finishRuns } from "../../../core/sessions/sessions.js";
import type { TurnPreview } from "../../../runner/background.js";
import { agentRoutes } from "../../../runner/evaluations/earned.js";
import { chatOf, forgetChat, type Transcript } from "../../../runner/transcripts.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

const LISTED = 50;

/** What a new chat can be with, and this person's chats. */
export interface ChatsView {
  readonly agents: readonly string[];
  readonly routes: readonly string[];
  readonly chats: readonly { session: string; agent: string; goal: string; at: number }[];
  /** Whether there is a next page. */
  readonly more: boolean;
}

/** One chat. Only its owner can go on in it. */
export interface ChatView extends TurnPreview {
  readonly agent: string;
  readonly owner: string;
  readonly closed: boolean;
  readonly runs: readonly Transcript[];
  /** The routes on which it can go on. */
  readonly routes: readonly string[];
  readonly currency: string;
}

/** Chats with the agents that the server drives. A message is sent through the public API. */
export function chatRoutes({ service, background }: Site): Route[] {
  const { ledger } = service;
  return [
    route({
      method: "GET",
      path: "/api/console/chats",
      summary: "The agents that can be run on a model, and this person's chats",
      access: { who: "person" },
      query: z.object({ page: z.coerce.number().pipe(z.int().min(1).max(100_000)).default(1) }),
      handle: async ({ actor, query }): Promise<ChatsView> => {
        const project = service.project();
        const sessions = await ledger.drivenRuns.chats(
          { project: service.config, owner: idOf(actor().starter) },
          { offset: (query.page - 1) * LISTED, limit: LISTED + 1 },
        );
        const chats = [];
        for (const session of sessions.slice(0, LISTED)) {
          const last = await ledger.drivenRuns.lastOf(session);
          const run = last && (await ledger.run(last.run));
          if (run)
            chats.push({ session, agent: run.agent, goal: run.terms.goal.slice(0, 200), at: run.started_at });
        }
        const runnable = agentsIn(project).filter(
          ({ agent }) => "grant" in agent && agent.grant.budget.tokens > 0,
        );
        return {
          agents: runnable.map(({ name }) => name),
          routes: agentRoutes(project),
          chats,
          more: sessions.length > LISTED,
        };
      },
    }),
    route({
      method: "GET",
      path: "/api/console/chats/:id",
      summary: "All that was said in a chat",
      access: { who: "person", subject: "see session" },
      handle: async ({ id, actor }): Promise<ChatView> => {
        const { agent, owner, closed_at } = await sessionWithId(ledger, id);
        const isAdmin = may(actor().starter, { kind: "act as", role: "admin" });
        const runs = await chatOf(ledger, id, { isAdmin });
        const last = runs.at(-1);
        const turn = last?.status === "working" ? background.turnOf(last.run) : { saying: "" };
        const project = service.project();
        return {
          agent,
          owner,
          closed: closed_at !== null,
          runs,
          routes: agentRoutes(project),
          currency: project.settings.gateway.currency,
          ...turn,
          saying: turn.saying && redactStart(turn.saying, project.secrets),
        };
      },
    }),
    route({
      method: "POST",
      path: "/api/console/chats/:id/stop",
      summary: "End a chat's run",
      access: { who: "person", subject: "see session" },
      handle: async ({ id, actor }) => {
        const last = await ledger.drivenRuns.lastOf(id);
        if (last) await finishRuns(ledger, id, `${actor().starter.name} stopped it`, Date.now());
        return { stopped: last?.run };
      },
    }),
    route({
      method: "POST",
      path: "/api/console/chats/:id/delete",
      summary: "Delete all that was said in a chat",
      access: { who: "person", subject: "see session" },
      handle: ({ id, actor }) => forgetChat(ledger, id, actor().starter.name),
    }),
  ];
}
