import { z } from "zod";
import { normalHost } from "../core/base/host-names.js";
import { LOCAL, OPEN_WEB } from "../core/gate/grant.js";
import { complaint } from "./explain.js";
import {
  bound,
  count,
  duration,
  exactName,
  host,
  json,
  keyed,
  listOf,
  mapOf,
  money,
  word,
} from "./values.js";

const filled = <List extends z.ZodType<unknown[]>>(list: List) =>
  list.refine((items) => items.length > 0, complaint("is empty", "Name at least one, or remove the key."));

const domain = host.refine(
  (name) => name !== LOCAL && name !== OPEN_WEB,
  complaint("is not a domain", "Write one exact domain, such as acme.example."),
);

const operation = exactName.transform((name) =>
  name.replace(/^host:(.*)$/i, (_, written: string) => `host:${normalHost(written.trim()) ?? written}`),
);

const scheme = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[a-z][a-z\d+.-]*$/, complaint("is not a scheme", "Write it without its colon, such as https."));

const fact = exactName.regex(
  /^[Rr][Uu][Nn]\../,
  complaint("is not a fact of the run", "Write run.NAME, for a fact that the host gives."),
);

const boundOrFact = z.union([bound, keyed({ from: fact })]);

const tests = keyed({
  one_of: filled(listOf(json)).optional().describe("The value is exactly one of these."),
  domain: filled(listOf(domain)).optional().describe("One address or URL, at exactly this domain."),
  scheme: filled(listOf(scheme)).optional().describe("A URL with this scheme."),
  under: filled(listOf(exactName))
    .optional()
    .describe("A path that resolves to somewhere under this folder."),
  min: boundOrFact.optional().describe("A number no smaller than this, or than { from: run.NAME }."),
  max: boundOrFact
    .optional()
    .describe(
      "A number no larger than this, or than { from: run.NAME }, and not negative unless min allows it.",
    ),
  links: word(["none"]).optional().describe("Text with no link, bare domain or address in it."),
  from: exactName.optional().describe("goal, run.NAME or TOOL.FIELD."),
})
  .refine(
    (given) => Object.keys(given).length > 0,
    complaint("tests nothing", "Write a condition, or the word any."),
  )
  .refine(
    ({ min = 0, max = Number.POSITIVE_INFINITY }) =>
      typeof min !== "number" || typeof max !== "number" || min <= max,
    complaint("allows no number", "Give a min that is no larger than max. Without one, min is 0."),
  );

const conditions = filled(
  listOf(z.union([word(["any", "absent"], ", or a test such as { one_of: [VALUE] }"), tests])),
);

const argumentConditions = mapOf(exactName, conditions).superRefine((args, context) => {
  for (const name of Object.keys(args)) {
    const outer = Object.keys(args).find((other) => name.startsWith(`${other}.`));
    if (outer === undefined) continue;
    const message = complaint(
      `lies inside ${outer}, which is also named`,
      "Name either the whole or its parts.",
    );
    context.addIssue({ code: "custom", path: [name], message });
  }
});

/** A permit as a person writes it. */
export const permitSchema = keyed({
  tools: filled(listOf(operation)).describe("The tools, capabilities and host:NAMEs that it is for."),
  args: z
    .union([word(["any"]), argumentConditions])
    .default({})
    .describe("Conditions by argument. An argument that is not named may not be sent."),
  may_carry: z
    .union([word(["any"]), listOf(exactName)])
    .default([])
    .describe("The private sources that may go out with the call."),
  times: count.optional().describe("How often it may be used in one session."),
});

/** A constraint as a person writes it. */
export const constraintSchema = keyed({
  tools: filled(listOf(exactName)).describe("The tools and capabilities that it bounds."),
  args: argumentConditions
    .default({})
    .describe("Conditions by argument. An argument that is not named is free."),
  times: count.optional().describe("How many calls there may be, in all sessions together."),
  total: mapOf(exactName, money)
    .default({})
    .describe("By argument, what its values may add up to, in all sessions together."),
  per: fact.optional().describe("run.NAME: times and total count separately for each value of this fact."),
  within: duration
    .refine((length) => length > 0, complaint("is no time at all", "Write a length of time, such as 24h."))
    .optional()
    .describe("How long a call counts. Without it, for good."),
}).superRefine(({ args, times, total, per, within }, context) => {
  if (times !== undefined || Object.keys(total).length > 0) return;
  if (per !== undefined || within !== undefined) {
    const message = complaint("has nothing to count", "Add times or total, or remove it.");
    context.addIssue({ code: "custom", path: [per === undefined ? "within" : "per"], message });
  } else if (Object.keys(args).length === 0) {
    context.addIssue({ code: "custom", message: complaint("limits nothing", "Add args, times or total.") });
  }
});
