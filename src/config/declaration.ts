import { posix } from "node:path";
import { z } from "zod";
import { CAPABILITIES, isCapability } from "../core/gate/capabilities.js";
import { AUTONOMIES, LOCAL, OPEN_WEB, REFS, UNDECLARED } from "../core/gate/grant.js";
import { complaint } from "./explain.js";
import { constraintSchema, permitSchema } from "./permit-schema.js";
import { programShape } from "./program.js";
import {
  agentName,
  count,
  duration,
  exactName,
  host,
  keyed,
  listOf,
  mapOf,
  money,
  personName,
  scalarText,
  word,
} from "./values.js";

const TEN_MINUTES = 600_000;

const purpose = z.string().trim().min(1, complaint("is empty", "Say in a few words what it is for."));

const capability = exactName
  .toLowerCase()
  .refine(isCapability, complaint("is not a capability", `The capabilities are ${CAPABILITIES.join(", ")}.`))
  .meta({ examples: [...CAPABILITIES] });

const lowerCaseNames = listOf(exactName.toLowerCase());

const retrieval = keyed({
  ref: listOf(word(REFS)).default(["live"]).describe("Which version of the pages it reads. Default: `live`."),
  types: lowerCaseNames.optional().describe("Only pages of these types."),
  locales: lowerCaseNames.optional().describe("Only pages in these locales."),
  path: exactName
    .transform((path) => posix.resolve("/", path.normalize("NFC")))
    .default("/")
    .describe("Only pages at or under this path."),
});

const credentials = mapOf(
  z.string().regex(/^[\w-]+$/, complaint("is not a header's name", "Use letters, digits and -.")),
  z
    .string()
    .regex(
      /\$\{[A-Za-z_]\w*\}/,
      complaint("would be committed with this file", "Write the secret as ${NAME}."),
    ),
);

const hostEntry = keyed({
  host: host.describe("One exact name, or `open_web`."),
  purpose: purpose.optional().describe("Why it needs the host."),
  headers: credentials
    .optional()
    .describe("Credentials that `fetch_url` adds, each with a `${NAME}`. The host's pages are then private."),
}).refine((entry) => entry.headers === undefined || (entry.host !== OPEN_WEB && entry.host !== LOCAL), {
  path: ["headers"],
  error: complaint("are for one exact host", "Give that host an entry of its own."),
});

const date = z
  .string()
  .trim()
  .refine(
    (text) =>
      z.iso.date().safeParse(text).success || z.iso.datetime({ offset: true }).safeParse(text).success,
    complaint("is not a date", "Write it as 2027-01-31, or as 2027-01-31T18:00:00Z."),
  );

const budget = keyed({
  steps: count.describe("Attempts in one run, whatever their verdict."),
  tool_calls: count.describe("Calls that reach an integration."),
  duration: duration.describe("How long a run may take, not counting waits for a person."),
  tokens: count.default(0).describe("Model tokens. Without it, no model may be called."),
  money: money.default(0).describe("Spending on models. Without it, no priced model may be called."),
});

/** One file per agent: all that it may ever do. A field that is left out grants nothing. */
export const declarationSchema = keyed({
  $schema: z.string().optional(),
  name: agentName.describe("The agent's name, which is also the file's."),
  id: scalarText
    .pipe(
      z
        .string()
        .regex(
          /^[\w-]{1,64}$/,
          complaint("is not a usable id", "Use at most 64 ASCII letters, digits, - and _."),
        ),
    )
    .optional()
    .describe(
      "With another id it is another agent, which has none of the sessions, memories or tokens of this name.",
    ),
  kind: word(["retrieval", "task", "supervisor", "program"]).describe(
    "A `retrieval` agent only reads, a `supervisor` has delegates, and a `program` is a command.",
  ),
  purpose: purpose.describe("What the agent is for."),
  ...programShape,
  owner: personName.optional().describe("Who is told of its cases: a contact, a mail address or a person."),
  capabilities: listOf(capability).default([]).describe("The built-in tools that it may use."),
  retrieval: retrieval.prefault({}).describe("The pages that it may touch."),
  memory: keyed({ retention: duration.describe("How long a memory is kept.") })
    .optional()
    .describe("Required with remember or recall."),
  skills: listOf(exactName).default([]).describe("The folders, each with a SKILL.md, that it may read."),
  tools: listOf(
    keyed({
      name: listOf(exactName).describe("One or more tools, as `INTEGRATION.TOOL`."),
      host: host.describe("It must equal the integration's."),
      purpose: purpose.optional().describe("Why it needs them."),
    }),
  )
    .default([])
    .describe("A list of the tools that it may call."),
  hosts: listOf(hostEntry)
    .default([])
    .describe("A list of the hosts that `fetch_url`, a program or the shell may reach."),
  delegates: listOf(agentName).default([]).describe("The agents to which a supervisor may hand work."),
  ask_first: listOf(exactName)
    .default([])
    .describe("The tools and capabilities that always need a person's yes."),
  ask_about: listOf(word(UNDECLARED))
    .default([])
    .describe(
      "What asks in place of being refused: a hooked client's `unknown_tools`, and `outside_reads` of files outside the workspace.",
    ),
  autonomy: word(AUTONOMIES)
    .default("propose")
    .describe("`propose`, the default, only reads. `draft` also writes, and `publish` does all."),
  budget: budget.describe("What one run may spend."),
  permits: listOf(permitSchema)
    .default([])
    .describe("A list of the calls that it may make unasked after reading untrusted text."),
  // No default: an evaluation's pass is bound to the declaration's digest, which a new key would change.
  constraints: listOf(constraintSchema)
    .optional()
    .describe("Hard limits on calls, which no permit or answer lifts."),
  watch_until: date
    .optional()
    .describe(
      "A date, or a time with its zone, at most 30 days ahead. Until it begins (in UTC), calls that would ask under rules 7 and 8 go ahead, and **the agent is not protected**.",
    ),
  planner: exactName
    .optional()
    .describe(
      "The route of a model that writes each run's plan from what a person typed. The run's budget pays for it.",
    ),
  approvals: keyed({
    expires: duration.default(TEN_MINUTES).describe("How long an approval lasts. Default: `10m`."),
    approvers: listOf(personName)
      .default([])
      .describe("Who may answer, besides the admins. If nobody is named, the run's owner may."),
  }).prefault({}),
});

/** A declaration, checked for its shape. */
export type Declaration = z.output<typeof declarationSchema>;
