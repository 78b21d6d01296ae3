import { z } from "zod";
import { complaint } from "./explain.js";
import { agentName, count, exactName, keyed, listOf, mapOf, secretReference, section } from "./values.js";

/** Recipient keywords whose people depend on the agent or the approval. */
const ROLES = ["security", "owner", "approvers"];

const address = z.email(complaint("is not a mail address", "Write one address, with no name."));

const contact = keyed({
  webhook: secretReference.optional().describe("The URL of a receiver of Standard Webhooks."),
  secret: secretReference.optional().describe("The webhook's signing secret: `whsec_` and then base64."),
  slack: secretReference
    .optional()
    .describe("The URL of a Slack-style incoming webhook, in place of `webhook` and `secret`."),
}).refine(
  ({ webhook, secret, slack }) => (slack ? !webhook && !secret : webhook && secret),
  complaint(
    "does not give exactly one way to reach the contact",
    "Give either webhook and secret, or slack.",
  ),
);

const contactName = agentName.refine(
  (name) => !ROLES.includes(name),
  complaint("is a reserved word", "Give the contact another name."),
);

const shape = {
  contacts: mapOf(contactName, contact).default({}).describe("Webhooks, by name."),
  smtp: keyed({
    url: secretReference.describe("`smtp://USER:PASSWORD@HOST:PORT` or `smtps://`, percent-encoded."),
    from: address.describe("The sender's address."),
  })
    .optional()
    .describe("The server through which mail goes."),
  security: listOf(exactName).default([]).describe("The security contact: contacts and mail addresses."),
  approvals: listOf(exactName)
    .default([])
    .describe(
      "Who hears of a call that waits: contacts, mail addresses, `security`, the declaration's `owner`, or its `approvers`, which is the run's owner if it names none.",
    ),
  per_hour: count
    .min(1, complaint("is too few", "Write 1 or more."))
    .default(30)
    .describe("How many approvals, of one agent and one person, a recipient is told of in an hour."),
};

/** `notifications` in mastbound.yaml. */
export type Notifications = z.output<z.ZodObject<typeof shape>>;

/** Who can be told, and of what. */
export const notificationsSchema = section(shape).superRefine((given, context) => {
  for (const [list, roles] of [
    ["security", []],
    ["approvals", ROLES],
  ] as const) {
    for (const [at, name] of given[list].entries()) {
      const fault = recipientFault(given, name, roles);
      if (fault) context.addIssue({ code: "custom", path: [list, at], message: complaint(...fault) });
    }
  }
});

/** Whether a text is one bare mail address. */
export function isAddress(text: string): boolean {
  return address.safeParse(text).success;
}

/** Why a name cannot be written to, unless it is a contact, an address or one of `roles`. */
export function recipientFault(
  { contacts, smtp }: Notifications,
  name: string,
  roles: readonly string[],
): [cause: string, fix: string] | undefined {
  if (Object.hasOwn(contacts, name)) return undefined;
  if (!roles.includes(name) && !isAddress(name)) {
    const choices = [...roles, ...Object.keys(contacts), "a mail address"].join(", ");
    return ["is not a known recipient", `Write one of: ${choices}; or add it to notifications.contacts.`];
  }
  const byMail = name === "approvers" || isAddress(name);
  return byMail && !smtp ? ["is told by mail", "Add notifications.smtp to mastbound.yaml."] : undefined;
}
