import { agentsIn } from "../../../analysis/commands/check.js";
import { sessionWithId } from "../../../audit/runs.js";
import { redactStart } from "../../../core/chain/redaction.js";
import { idOf } from "../../../core/gate/access.js";
import { finishRuns } from "../../../core/sessions/sessions.js";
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
}

/** One chat. Only its owner can go on in it. */
export interface ChatView {
  readonly agent: string;
  readonly owner: string;
  readonly closed: boolean;
  readonly runs: readonly Transcript[];
  /** What the model has said so far in a turn that is in progress. */
  readonly saying: string;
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
      handle: async ({ actor }): Promise<ChatsView> => {
        const project = service.project();
        const chats = [];
        for (const { id, agent } of await ledger.openSessions(
          { project: service.config, owner: idOf(actor().starter) },
          LISTED,
        )) {
          const last = await ledger.drivenRuns.lastOf(id);
          const run = last && (await ledger.run(last.run));
          if (run) chats.push({ session: id, agent, goal: run.terms.goal.slice(0, 200), at: run.started_at });
        }
        const runnable = agentsIn(project).filter(
          ({ agent }) => "grant" in agent && agent.grant.budget.tokens > 0,
        );
        return {
          agents: runnable.map(({ name }) => name),
          routes: agentRoutes(project),
          chats: chats.sort((a, b) => b.at - a.at),
        };
      },
    }),
    route({
      method: "GET",
      path: "/api/console/chats/:id",
      summary: "All that was said in a chat",
      access: { who: "person", subject: "see session" },
      handle: async ({ id }): Promise<ChatView> => {
        const { agent, owner, closed_at } = await sessionWithId(ledger, id);
        const runs = await chatOf(ledger, id);
        const last = runs.at(-1);
        const preview = last?.status === "working" ? background.saying(last.run) : "";
        const saying = preview && redactStart(preview, service.policyOf(agent)().project.secrets);
        return { agent, owner, closed: closed_at !== null, runs, saying };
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
