import { type CallerCaps, capsOf, type UsageReport, usageOf } from "../../../models/spending/usage.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

const DAYS = 30;

/** What the page of spend shows. */
export interface SpendView extends UsageReport {
  readonly agents: readonly CallerCaps[];
}

/** What models have cost. It covers everyone's runs, so it is for admins. */
export function spendRoutes({ service }: Site): Route[] {
  return [
    route({
      method: "GET",
      path: "/api/console/spend",
      summary: "What was spent on models each day, and each agent's caps",
      access: { who: "person", role: "admin" },
      async handle(): Promise<SpendView> {
        const [project, now] = [service.project(), Date.now()];
        const callers = await capsOf(service.ledger, project, now);
        const agents = callers.filter(({ caller }) => caller.startsWith("agent:"));
        return { ...(await usageOf(service.ledger, project, now, DAYS)), agents };
      },
    }),
  ];
}
