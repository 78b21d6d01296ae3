import { z } from "zod";
import { cursorSchema, listedRun, runFiltersSchema, searchRuns } from "../../../audit/run-search.js";
import { idOf, may } from "../../../core/gate/access.js";
import type { Principal } from "../../../core/gate/state.js";
import type { Service } from "../../../host/service.js";
import { runListResult } from "../results.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

/** The query of a list of runs. */
export const runListSchema = runFiltersSchema.extend({
  before: cursorSchema.optional().describe("The `older` of the page before."),
  limit: z.coerce.number().int().min(1).max(200).default(50),
});

/** Listing and searching runs. */
export function runListRoutes({ service }: Site): Route[] {
  return [
    route({
      method: "GET",
      path: "/api/v1/runs",
      summary: "Search the runs that you may see, the newest first",
      access: { who: "bearer" },
      query: runListSchema,
      result: runListResult,
      handle: async ({ actor, query: { limit, ...filters } }) => {
        const { starter } = actor();
        const whose = starter.credential
          ? { project: service.config, credential: starter.credential.id }
          : visibleTo(service, starter);
        const found = await searchRuns(service.ledger, { ...filters, ...whose }, limit, listedRun);
        return { ...found, runs: found.runs.filter((run) => may(starter, { kind: "see run", ...run })) };
      },
    }),
  ];
}

/** The filter for the runs and sessions that a person sees. */
export function visibleTo({ config }: Service, person: Principal): { project: string; owner?: string } {
  return { project: config, owner: may(person, { kind: "administer" }) ? undefined : idOf(person) };
}
