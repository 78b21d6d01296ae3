import { z } from "zod";
import type { Summary } from "../../../auth/credentials.js";
import { personSchema } from "../../../auth/directory.js";
import { checkScope, delegationSchema } from "../../../auth/scope.js";
import { MastboundError } from "../../../core/base/errors.js";
import { may } from "../../../core/gate/access.js";
import { shellWord } from "../../../platform/shell.js";
import type { Person } from "../../../store/people.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";
import { consoleAdministration } from "./administration.js";

const KINDS = ["token", "connection"] as const;

/** A person in a list. The OS user can be neither removed nor given another role. */
export type PersonRow = Person & {
  readonly os_user: boolean;
  /** The command that prints a sign-in link for them. */
  readonly link_command: string;
};

/** A token or a connection in a list. */
export type TokenRow = Summary & { readonly kind: (typeof KINDS)[number] };

/** People, for admins; and each person's own tokens and connections. */
export function peopleRoutes({ service, directory, credentials }: Site): Route[] {
  const access = { who: "person", role: "admin" } as const;
  return [
    route({
      method: "GET",
      path: "/api/console/people",
      summary: "The people",
      access,
      handle: async (): Promise<PersonRow[]> =>
        (await directory.all()).map((person) => ({
          ...person,
          os_user: person.name === service.machine.user,
          link_command: `mastbound console --as ${shellWord(person.name)}`,
        })),
    }),
    route({
      method: "POST",
      path: "/api/console/people",
      summary: "Add a person",
      access,
      body: personSchema,
      handle: async ({ actor, body }) => {
        if (await directory.find(body.name))
          throw new MastboundError("bad_input", `${body.name} is already there`, "Change them in the list.");
        return consoleAdministration(service, actor()).savePerson(body);
      },
    }),
    route({
      method: "POST",
      path: "/api/console/people/change",
      summary: "Change a person's role or address",
      access,
      body: personSchema.partial({ role: true }),
      handle: async ({ actor, body }) => {
        const { role } = await directory.named(body.name);
        return consoleAdministration(service, actor()).savePerson({ ...body, role: body.role ?? role });
      },
    }),
    route({
      method: "POST",
      path: "/api/console/people/remove",
      summary: "Remove a person, and revoke all that they hold",
      access,
      body: personSchema.pick({ name: true }),
      handle: async ({ actor, body }) => {
        await consoleAdministration(service, actor()).removePerson(body.name);
      },
    }),
    route({
      method: "GET",
      path: "/api/console/tokens",
      summary: "This person's tokens and connections, or everyone's for an admin",
      access: { who: "person" },
      handle: async ({ actor }): Promise<TokenRow[]> => {
        const { starter } = actor();
        const lists = KINDS.map(async (kind) =>
          (await credentials.summaries(kind, Date.now())).map((one) => ({ ...one, kind })),
        );
        return (await Promise.all(lists))
          .flat()
          .filter(({ person }) => may(starter, { kind: "manage credential", owner: person }));
      },
    }),
    route({
      method: "POST",
      path: "/api/console/tokens",
      summary: "Make a token or a connection of this person's, and give its secret this once",
      access: { who: "person" },
      body: delegationSchema.extend({ kind: z.enum(KINDS) }),
      handle: async ({ actor, body }) => {
        checkScope(service.project(), body);
        const { kind, expires, ...scope } = body;
        const { credential, secret } = await consoleAdministration(service, actor()).delegate(
          kind,
          actor().starter.name,
          scope,
          expires,
        );
        return { id: credential.id, secret };
      },
    }),
    route({
      method: "POST",
      path: "/api/console/tokens/:id/revoke",
      summary: "Revoke a token or a connection",
      access: { who: "person", subject: "credential" },
      handle: async ({ actor, id }) => ({
        revoked: await consoleAdministration(service, actor()).revoke(id),
      }),
    }),
  ];
}
