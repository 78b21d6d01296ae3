import { z } from "zod";
import { agentName, duration } from "../../../config/values.js";
import { type AgentStatus, agentStatuses } from "../../../oversight/shield/agent-status.js";
import { caseNamed } from "../../../oversight/shield/cases.js";
import {
  checkDeclared,
  declaredAgents,
  type ShieldStatus,
  shieldStatus,
} from "../../../oversight/shield/status.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";
import { consoleAdministration } from "./administration.js";

/** All that the shield's page shows. */
export interface ShieldView extends ShieldStatus {
  readonly agents: readonly AgentStatus[];
  /** How many strikes in one owner's sessions flag an agent. */
  readonly line: number;
}

const note = z.string().default("");
const named = z.strictObject({ agent: agentName });
const selection = named.extend({ owner: z.string().optional(), reason: note });

/** The watchdog, the shield and the cases. They span everyone's runs, so they are for admins. */
export function shieldRoutes({ service }: Site): Route[] {
  const access = { who: "person", role: "admin" } as const;
  const { ledger, config: project } = service;
  const { cases } = ledger.oversight;
  return [
    route({
      method: "GET",
      path: "/api/console/shield",
      summary: "How each agent stands, and the protections in force",
      access,
      handle: async (): Promise<ShieldView> => {
        const loaded = service.project();
        return {
          ...(await shieldStatus(ledger, loaded, Date.now())),
          agents: await agentStatuses(ledger, loaded, declaredAgents(loaded), Date.now()),
          line: loaded.settings.watchdog.strikes,
        };
      },
    }),
    route({
      method: "POST",
      path: "/api/console/shield/pause",
      summary: "Pause an agent",
      access,
      body: named.extend({ for: duration, reason: note, shorten: z.boolean().optional() }),
      handle: async ({ actor, body: { agent, reason, for: length, shorten } }) => {
        checkDeclared(service.project(), agent);
        return consoleAdministration(service, actor()).pause(agent, { reason, length, shorten });
      },
    }),
    route({
      method: "POST",
      path: "/api/console/shield/lift",
      summary: "End a pause early",
      access,
      body: selection,
      handle: async ({ actor, body }) => ({
        lifted: (await consoleAdministration(service, actor()).liftPause(body)).length > 0,
      }),
    }),
    route({
      method: "POST",
      path: "/api/console/shield/clear",
      summary: "Clear an agent's flag",
      access,
      body: selection,
      handle: async ({ actor, body }) => ({
        cleared: (await consoleAdministration(service, actor()).clearFlag(body)).length > 0,
      }),
    }),
    route({
      method: "POST",
      path: "/api/console/shield/tripwires",
      summary: "Lay a tripwire, and give its value this once",
      access,
      body: z.strictObject({ value: z.string().optional(), note }),
      handle: ({ actor, body }) => consoleAdministration(service, actor()).addTripwire(body),
    }),
    route({
      method: "POST",
      path: "/api/console/shield/tripwires/remove",
      summary: "Take a tripwire up",
      access,
      body: z.strictObject({ id: z.string(), reason: note }),
      handle: async ({ actor, body }) => {
        await consoleAdministration(service, actor()).removeTripwire(body.id, body.reason);
        return { removed: body.id };
      },
    }),
    route({
      method: "GET",
      path: "/api/console/cases",
      summary: "The cases, the newest first",
      access,
      handle: () => cases.list(project, "all"),
    }),
    route({
      method: "GET",
      path: "/api/console/cases/:id",
      summary: "One case",
      access,
      handle: ({ id }) => caseNamed(cases, project, id),
    }),
    route({
      method: "POST",
      path: "/api/console/cases/:id/close",
      summary: "Close a case",
      access,
      body: z.strictObject({ note }),
      handle: async ({ actor, id, body }) => ({
        closed: await consoleAdministration(service, actor()).closeCase(id, body.note),
      }),
    }),
  ];
}
