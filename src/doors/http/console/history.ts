import { z } from "zod";
import type { Action, HistoryRecord } from "../../../store/history.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

const LISTED = 100;

const SHIELD: readonly Action[] = [
  "agent.paused",
  "pause.lifted",
  "flag.cleared",
  "case.closed",
  "tripwire.added",
  "tripwire.removed",
];

/** One page of the history. `older` is the `before` that gives the next. */
export interface HistoryView {
  readonly changes: readonly HistoryRecord[];
  readonly older?: number;
}

/** Who changed what. It names everyone's tokens, so it is for admins. */
export function historyRoutes({ service }: Site): Route[] {
  return [
    route({
      method: "GET",
      path: "/api/console/history",
      summary: "Who changed what, the newest first",
      access: { who: "person", role: "admin" },
      query: z.object({
        before: z.coerce.number().pipe(z.int32().positive()).optional(),
        of: z.literal("shield").optional(),
        case: z
          .string()
          .regex(/^\w{1,40}$/)
          .optional(),
      }),
      handle: async ({ query }): Promise<HistoryView> => {
        const found = await service.ledger.history.latest(LISTED + 1, {
          ...query,
          actions: query.of && SHIELD,
          project: service.config,
        });
        return { changes: found.slice(0, LISTED), older: found[LISTED] && found[LISTED - 1]?.seq };
      },
    }),
  ];
}
