import { z } from "zod";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

/** Signing a browser in with a one-time link, and out again. */
export function signInRoutes({ credentials, service }: Site): Route[] {
  return [
    route({
      method: "POST",
      path: "/api/console/sign-in",
      summary: "Use a one-time link, and get a browser's credential",
      access: { who: "anyone" },
      signsIn: true,
      body: z.strictObject({ link: z.string().max(200), held: z.string().max(200).optional() }),
      handle: async ({ body }) => ({
        secret: (await credentials.redeem(body.link, Date.now(), body.held)).secret,
      }),
    }),
    route({
      method: "POST",
      path: "/api/console/sign-out",
      summary: "Revoke this browser's credential",
      access: { who: "person" },
      handle: async ({ actor }) => ({
        revoked: await service.ledger.people.revoke(actor().credential.id, Date.now()),
      }),
    }),
    route({
      method: "GET",
      path: "/api/console/me",
      summary: "Who is signed in, and to which project",
      access: { who: "person" },
      handle: async ({ actor }) => ({ ...actor().starter, project: service.config }),
    }),
  ];
}
