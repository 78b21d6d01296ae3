import { z } from "zod";
import { idOf } from "../../../core/gate/access.js";
import { applyUndo, previewUndo, type UndoView } from "../../../sandbox/undo/review/undo.js";
import { unreviewedIn } from "../../../sandbox/undo/review/unreviewed.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

/** What undoing a run would do. There is nothing for a run with no checkpoint on this machine. */
export interface UndoAnswer {
  readonly undo?: UndoView;
}

/** Undo, and unreviewed changes. Both show the workspace's files, whoever wrote them, so they are for admins. */
export function undoRoutes({ service }: Site): Route[] {
  const { ledger, machine, config } = service;
  const access = { who: "person", role: "admin" } as const;
  const given = { ledger, home: machine.home, project: config };
  const run = z.string().regex(/^[ru]_\w{1,64}$/);
  return [
    route({
      method: "GET",
      path: "/api/console/undo",
      summary: "What undoing a run, or an undo, would do",
      access,
      query: z.object({ run, all: z.stringbool().default(false) }),
      handle: async ({ query }): Promise<UndoAnswer> => ({ undo: await previewUndo({ ...given, ...query }) }),
    }),
    route({
      method: "POST",
      path: "/api/console/undo",
      summary: "Do the undo that bore this seal",
      access,
      body: z.strictObject({ run, all: z.boolean(), seal: z.string().max(200) }),
      handle: ({ actor, body: { seal, ...asked } }) =>
        applyUndo({ ...given, ...asked }, seal, { by: idOf(actor().starter), via: "console" }),
    }),
    route({
      method: "GET",
      path: "/api/console/unreviewed",
      summary: "What marked sessions changed in the workspace and nobody reviewed",
      access,
      handle: async () => (await unreviewedIn(ledger, machine.home, service.project().workspace)).view,
    }),
  ];
}
