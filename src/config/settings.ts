import { z } from "zod";
import { isLoopback } from "../core/base/host-names.js";
import { cellSchema } from "./cell.js";
import { complaint } from "./explain.js";
import { labelsSchema } from "./label-schema.js";
import { notificationsSchema } from "./notifications.js";
import { registriesSchema } from "./registries.js";
import { routeName, routeSchema } from "./route-schema.js";
import {
  count,
  duration,
  exactName,
  host,
  integrationName,
  keyed,
  listOf,
  mapOf,
  scalarText,
  secretReference,
  section,
} from "./values.js";

const FORTY_FIVE_SECONDS = 45_000;
const A_DAY = 24 * 60 * 60_000;

const texts = mapOf(z.string(), scalarText);

const oauth = keyed({
  client_id: scalarText
    .optional()
    .describe("A client that you registered, or the https address of a client ID metadata document."),
  client_secret: scalarText.optional().describe("That client's secret, as `${NAME}`."),
  scope: z
    .string()
    .trim()
    .optional()
    .describe("What to ask for, with spaces between. By default, what the server asks."),
  redirect_uri: z
    .url({ protocol: /^http$/ })
    .refine(
      (url) => /^(?:localhost|127\.0\.0\.1)$/.test(URL.parse(url)?.hostname ?? ""),
      complaint("is not on this machine", "Write it as http://127.0.0.1:PORT/PATH."),
    )
    .optional()
    .describe(
      "The redirect that the client has registered. By default, `http://127.0.0.1/callback`, on any port.",
    ),
});

const integration = keyed({
  url: z
    .string()
    .trim()
    .optional()
    .describe("A Streamable HTTP or SSE server. With no `Authorization` header, it can use OAuth."),
  headers: texts.optional().describe("Sent with each request. Write a secret as `${NAME}`."),
  oauth: oauth.optional().describe("How to sign in, where the defaults do not work."),
  command: z.string().min(1).optional().describe("A server on standard input and output."),
  args: listOf(scalarText).optional().describe("The command's arguments."),
  env: texts.optional().describe("Added to a minimal environment. Write a secret as `${NAME}`."),
  cwd: z.string().optional().describe("Where the command runs. By default, this file's folder."),
  confine: z.boolean().optional().describe("Runs the command in the sandbox, which enforces its host."),
  files: listOf(exactName).optional().describe("With confine: what it may read, besides its own code."),
  catalog: exactName.toLowerCase().optional().describe("The catalog entry that gives its labels and host."),
  host: host
    .optional()
    .describe(
      "What the server reaches: one exact name, `local` (nothing) or `open_web` (anything). Only `confine` enforces it. By default, the URL's or the catalog's.",
    ),
  public_hosts: listOf(host)
    .optional()
    .describe(
      "For an isolated browser: hosts off the public internet that it may open, and that count as public.",
    ),
  shared: z
    .boolean()
    .optional()
    .describe(
      "`true` gives all people one connection, and so whatever state the server keeps in it. By default, each has their own.",
    ),
  prefix: z.boolean().optional().describe("`false` lists its tools and prompts under their own names."),
}).superRefine((given, context) => {
  const complain = (cause: string, fix: string, path: string[] = []) =>
    context.addIssue({ code: "custom", path, message: complaint(cause, fix) });
  if ((given.url === undefined) === (given.command === undefined)) {
    complain("needs either a url or a command", "Give exactly one of the two.");
  }
  if (given.files && !given.confine)
    complain("is only for a confined server", "Write confine: true.", ["files"]);
  const foreign =
    given.url === undefined
      ? (["headers", "oauth"] as const)
      : (["args", "env", "cwd", "confine", "public_hosts"] as const);
  for (const key of foreign.filter((name) => given[name] !== undefined)) {
    complain(`does not go with a ${given.url === undefined ? "command" : "url"}`, "Remove it.", [key]);
  }
});

const oidc = keyed({
  issuer: z
    .url({ protocol: /^https?$/ })
    .refine(
      (url) => URL.parse(url)?.protocol === "https:" || isLoopback(URL.parse(url)?.hostname ?? ""),
      complaint("is not encrypted", "Write the provider's https address."),
    )
    .describe("The provider's address: https, or loopback."),
  client_id: z.string().trim().min(1).describe("The id that the provider gave this server."),
  client_secret: secretReference.describe("Its secret, as `${NAME}`."),
});

/** `mastbound.yaml`. */
export const settingsSchema = keyed({
  $schema: z.string().optional(),
  workspace: listOf(z.string().min(1))
    .default(["."])
    .describe("The folders in which tools may touch files. By default, the config's own."),
  integrations: mapOf(integrationName, integration).default({}).describe("The MCP servers behind the gate."),
  functions: mapOf(
    integrationName,
    keyed({
      host: host.describe("The one host that the group reaches."),
      catalog: exactName.toLowerCase().optional().describe("A catalog entry that labels it."),
    }),
  )
    .default({})
    .describe("Groups of tools that your own code runs."),
  labels: labelsSchema.default({}).describe("Labels by INTEGRATION.TOOL. Each replaces the catalog's."),
  pages: keyed({ root: z.string().min(1).describe("The folder of Markdown files that is the live site.") })
    .optional()
    .describe("The pages on which the built-in page operations work."),
  registries: registriesSchema.optional().describe("Where commands in the sandbox may fetch packages."),
  cell: cellSchema.optional().describe("The microVM in which the desktop operations work."),
  approvals: keyed({
    wait: duration
      .default(FORTY_FIVE_SECONDS)
      .describe(
        "How long a held call waits for an answer. Keep it below your client's timeout, which is often 60s. Default: `45s`.",
      ),
    notify: z.boolean().default(true).describe("Whether a held call raises a desktop notification."),
  }).prefault({}),
  server: keyed({
    url: z
      .url({ protocol: /^https?$/ })
      .optional()
      .describe("The address at which people reach `mastbound serve`. By default, loopback."),
    oidc: oidc.optional().describe("The OpenID Connect provider through which people may sign in."),
    metrics_token: secretReference
      .optional()
      .describe("The Bearer token that reads `/metrics`, as `${NAME}`, of at least 16 characters."),
  }).prefault({}),
  routes: mapOf(routeName, routeSchema).default({}).describe("The models that agents may call."),
  gateway: section({
    currency: z
      .string()
      .trim()
      .toUpperCase()
      .regex(/^[A-Z]{3}$/, complaint("is not a currency", "Write its code, such as USD."))
      .default("USD")
      .describe("The one currency of every price, budget and cap."),
  }),
  agent: section({
    reviewer: routeName
      .optional()
      .describe("The route of a second model that sees each action before it runs."),
  }),
  watchdog: section({
    strikes: count
      .min(1, complaint("is too few", "Write 1 or more."))
      .default(5)
      .describe("How many strikes in one person's sessions, within the window, flag an agent."),
    window: duration
      .refine((length) => length > 0, complaint("is no time at all", "Write a length, such as 24h."))
      .default(A_DAY)
      .describe("How long a strike counts, and how long a flag lasts. Default: `24h`."),
    people: count
      .min(2, complaint("is too few", "Write 2 or more."))
      .default(3)
      .describe("How many of the server's people must have the same trouble to stop an agent for everyone."),
  }),
  quotas: section({
    starts: count
      .min(1, complaint("is too few", "Write 1 or more."))
      .default(20_000)
      .describe("How many sessions and runs one owner may start in an hour, for each agent."),
    refusals: count
      .min(1, complaint("is too few", "Write 1 or more."))
      .default(10_000)
      .describe("How many of one owner's calls may be refused or fail in an hour, for each agent."),
  }),
  notifications: notificationsSchema,
  database: z.string().optional().describe("A postgres:// URL for the ledger. By default it is SQLite."),
});

/** Whether a value is handed on as text, where `1.10`, `007` and a long id must stay as they were written. */
export function isTextSetting(keys: readonly string[]): boolean {
  return /^(?:integrations\.[^.]+\.(?:args|env|headers)\b|routes\..+\.key$)/i.test(keys.join("."));
}

/** `mastbound.yaml`, checked for its shape. */
export type Settings = z.output<typeof settingsSchema>;

/** One entry under `integrations`, with every `${NAME}` still in it. */
export type WrittenIntegration = Settings["integrations"][string];
