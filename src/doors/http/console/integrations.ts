import { z } from "zod";
import { digestOf } from "../../../core/base/digest.js";
import { MastboundError } from "../../../core/base/errors.js";
import { integrationStatuses } from "../../../host/integration-status.js";
import {
  approveIntegration,
  codeDiffs,
  integrationNamed,
  reviewCode,
  reviewIntegration,
  reviewText,
} from "../../../tools/mcp/integrations.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";
import { consoleAdministration } from "./administration.js";

/** What a server offers now, and the digest by which to approve exactly that. */
export type ReviewView = ReturnType<typeof reviewText> & {
  readonly differs: boolean;
  readonly digest: string;
  /** The digest of its code in the workspace. Sent back, it is a person's yes to starting that code. */
  readonly code: string;
  /** False while that code is not what is pinned, and nobody has agreed to start it. */
  readonly started: boolean;
};

/** Integrations. Only admins see them: a command or a URL can hold a secret, and a review starts the server. */
export function integrationRoutes({ service }: Site): Route[] {
  const access = { who: "person", role: "admin" } as const;
  const agreed = z.string().max(200).optional();
  const reviewed = async (name: string, shown: string | undefined) => {
    const project = service.project();
    const integration = integrationNamed(project, name);
    const { code, changes } = reviewCode(project, integration);
    const starts = changes.length === 0 || digestOf(code) === shown;
    return {
      project,
      code,
      changes,
      review: starts ? await reviewIntegration(project, integration, code) : undefined,
    };
  };
  return [
    route({
      method: "GET",
      path: "/api/console/integrations",
      summary: "The integrations, and what is pinned",
      access,
      handle: () => integrationStatuses(service.ledger, service.project()),
    }),
    route({
      method: "POST",
      path: "/api/console/integrations/:id/review",
      summary: "Start a server, and compare its definitions with the lock file",
      access,
      body: z.strictObject({ code: agreed }).prefault({}),
      handle: async ({ id, body }): Promise<ReviewView> => {
        const { project, code, changes, review } = await reviewed(id, body.code);
        if (review === undefined) {
          const source = `To list its tools, ${id} will run with these, outside the sandbox.`;
          return {
            source,
            diffs: codeDiffs(changes),
            differs: true,
            digest: "",
            code: digestOf(code),
            started: false,
          };
        }
        const digests = { digest: digestOf(review.pin), code: digestOf(review.pin.code ?? {}) };
        return { ...reviewText(project, review), ...digests, differs: review.differs, started: true };
      },
    }),
    route({
      method: "POST",
      path: "/api/console/integrations/:id/approve",
      summary: "Pin the definitions that were shown",
      access,
      body: z.strictObject({ digest: z.string().max(200), code: agreed }),
      handle: async ({ actor, id, body }) => {
        const { project, review } = await reviewed(id, body.code);
        if (review === undefined || digestOf(review.pin) !== body.digest)
          throw new MastboundError(
            "not_answerable",
            `${id} has changed since it was shown`,
            "Check it again.",
          );
        await consoleAdministration(service, actor()).pin(review, () => approveIntegration(project, review));
      },
    }),
  ];
}
