import { z } from "zod";
import { digestOf } from "../../base/digest.js";
import { MastboundError } from "../../base/errors.js";
import { type Route, route } from "../../doors/http/route.js";
import {
  approveIntegration,
  integrationNamed,
  integrationSummary,
  reviewIntegration,
  reviewText,
} from "../integrations.js";
import type { Site } from "../site.js";

/** An integration in a list. */
export type IntegrationRow = ReturnType<typeof integrationSummary>;

/** What a server offers now, and the digest by which to approve exactly that. */
export type ReviewView = ReturnType<typeof reviewText> & {
  readonly differs: boolean;
  readonly digest: string;
};

/** Integrations. Only admins see them: a command or a URL can hold a secret, and a review starts the server. */
export function integrationRoutes({ service }: Site): Route[] {
  const access = { who: "person", role: "admin" } as const;
  const reviewed = async (name: string) => {
    const project = service.project();
    return { project, review: await reviewIntegration(project, integrationNamed(project, name)) };
  };
  return [
    route({
      method: "GET",
      path: "/api/console/integrations",
      summary: "The integrations, and what is pinned",
      access,
      handle: async (): Promise<IntegrationRow[]> => {
        const project = service.project();
        return [...project.integrations.values()].map((integration) =>
          integrationSummary(project, integration),
        );
      },
    }),
    route({
      method: "POST",
      path: "/api/console/integrations/:id/review",
      summary: "Start a server, and compare its definitions with the lock file",
      access,
      handle: async ({ id }): Promise<ReviewView> => {
        const { project, review } = await reviewed(id);
        return { ...reviewText(project, review), differs: review.differs, digest: digestOf(review.pin) };
      },
    }),
    route({
      method: "POST",
      path: "/api/console/integrations/:id/approve",
      summary: "Pin the definitions that were shown",
      access,
      body: z.strictObject({ digest: z.string().max(200) }),
      handle: async ({ id, body }) => {
        const { project, review } = await reviewed(id);
        if (digestOf(review.pin) !== body.digest)
          throw new MastboundError(
            "not_answerable",
            `${id} has changed since it was shown`,
            "Check it again.",
          );
        await approveIntegration(project, review);
      },
    }),
  ];
}
