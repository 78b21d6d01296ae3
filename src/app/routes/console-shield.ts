import { z } from "zod";
import { agentName, duration } from "../../config/values.js";
import { type Route, route } from "../../doors/http/route.js";
import { caseNamed, closeCase } from "../../oversight/cases.js";
import { liftPause, pauseAgent } from "../../oversight/pauses.js";
import { type Standing, standings } from "../../oversight/standing.js";
import { addTripwire, removeTripwire } from "../../oversight/tripwires.js";
import { clearFlag } from "../../oversight/watchdog.js";
import { checkDeclared, declaredAgents, type ShieldStatus, shieldStatus } from "../shield.js";
import type { Site } from "../site.js";

/** All that the shield's page shows. */
export interface ShieldView extends ShieldStatus {
  readonly agents: readonly Standing[];
  /** How many strikes in one owner's sessions flag an agent. */
  readonly line: number;
}

const named = z.strictObject({ agent: agentName });
const selection = named.extend({ owner: z.string().optional() });
const note = z.string().default("");

/** The watchdog, the shield and the cases. They span everyone's runs, so they are for admins. */
export function shieldRoutes({ service }: Site): Route[] {
  const access = { who: "person", role: "admin" } as const;
  const { ledger, config: project } = service;
  const { protections, cases } = ledger.oversight;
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
          agents: await standings(ledger, loaded, declaredAgents(loaded), Date.now()),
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
        return pauseAgent(
          protections,
          { project, agent },
          { by: actor().starter.name, reason, length, shorten },
          Date.now(),
        );
      },
    }),
    route({
      method: "POST",
      path: "/api/console/shield/lift",
      summary: "End a pause early",
      access,
      body: selection,
      handle: async ({ body }) => ({
        lifted: (await liftPause(protections, { project, ...body }, Date.now())).length > 0,
      }),
    }),
    route({
      method: "POST",
      path: "/api/console/shield/clear",
      summary: "Clear an agent's flag",
      access,
      body: selection,
      handle: async ({ body }) => ({
        cleared:
          (await ledger.overseeing((stores) => clearFlag(stores, { project, ...body }, Date.now()))).length >
          0,
      }),
    }),
    route({
      method: "POST",
      path: "/api/console/shield/tripwires",
      summary: "Lay a tripwire, and give its value this once",
      access,
      body: z.strictObject({ value: z.string().optional(), note }),
      handle: ({ actor, body }) =>
        addTripwire(protections, project, { ...body, by: actor().starter.name }, Date.now()),
    }),
    route({
      method: "POST",
      path: "/api/console/shield/tripwires/remove",
      summary: "Take a tripwire up",
      access,
      body: z.strictObject({ id: z.string() }),
      handle: async ({ body }) => {
        await removeTripwire(protections, project, body.id, Date.now());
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
      handle: async ({ actor, id, body }) => {
        const closing = { ...body, by: actor().starter.name };
        return {
          closed: await ledger.overseeing((stores) =>
            closeCase(stores, { project, id }, closing, Date.now()),
          ),
        };
      },
    }),
  ];
}
