import { z } from "zod";
import { overlaps } from "../core/gate/fields.js";
import { EFFECTS, isContent, isRead, type Label, RESULT_CLASSES } from "../core/gate/label.js";
import { complaint } from "./explain.js";
import { exactName, host, keyed, listOf, mapOf, word } from "./values.js";

const effects = listOf(word(EFFECTS)).refine(
  (list) => list.length > 0,
  complaint("is empty", "Name at least one effect. The mildest is read_public."),
);

/** A label as a person or the catalog writes it. What is left out takes the cautious default. */
export const labelSchema: z.ZodType<Label> = keyed({
  effects: effects.describe("What the tool can do. Required."),
  when_present: mapOf(exactName, effects)
    .default({})
    .describe("`{ ARG: [effects] }`: further effects when that argument is sent."),
  result: word(RESULT_CLASSES)
    .default("external_untrusted")
    .describe(
      "Whose words the result can hold. All but `system` mark the session. Default: `external_untrusted`.",
    ),
  private: z.boolean().default(true).describe("Whether the result is private material."),
  content: z
    .union([word(["all"]), listOf(exactName)])
    .default([])
    .describe(
      "The arguments, or `all`, that cannot change where a call goes, what it touches or what it runs. Every other argument but a pick is a destination.",
    ),
  paths: listOf(exactName).default([]).describe("The arguments that name local files."),
  also_writes: mapOf(
    exactName,
    listOf(
      z
        .string()
        .regex(/^(?:\.[^/]+|\/.+)$/, complaint("is no ending of a path", "Write .EXT, /NAME or /{ARG}.")),
    ),
  )
    .optional()
    .describe(
      "`{ ARG: [endings] }`: other files that it may write for a path, which are checked too. `.json` replaces the extension, and `/NAME` is joined on. `/{OTHER}` joins that argument, and both must then be sent.",
    ),
  sandboxed: z
    .boolean()
    .optional()
    .describe(
      "Whether the code that it runs is kept from this machine, as a web page's is. Answers can then cover more than one call.",
    ),
  inert: listOf(exactName)
    .default([])
    .describe(
      "Content such as a page size, which permits need not list. Its value is not checked, so a service that logs it sees whatever was sent.",
    ),
  host: host
    .optional()
    .describe(
      "What this one tool reaches, in place of its integration's `host`. Declare the tool with it too.",
    ),
  guessed: z
    .boolean()
    .optional()
    .describe(
      "Set by `init` on a label that nobody has checked. As with no label, a local tool is then refused a protected file in any argument but its content.",
    ),
  vouched: z
    .boolean()
    .optional()
    .describe(
      "Set by `init` when you say that no stranger can see what this read is asked. It lifts nothing, but `worst-case` then calls no leak through it open.",
    ),
  urls: listOf(exactName)
    .optional()
    .describe(
      "The arguments that are web addresses. One without a scheme is read as https. It is checked, and sent, as parsed.",
    ),
  description: z
    .string()
    .optional()
    .describe(
      "For a function of your own: what it does and its arguments' names, which a `planner` is told.",
    ),
  picks: listOf(exactName)
    .optional()
    .describe(
      "The arguments that only choose among things already in your account, such as an order's id. They are no destination, so they may be `any` beside `may_carry`. A tool that does more than read cannot have both `picks` and `content`.",
    ),
}).superRefine((label, context) => {
  for (const [key, message] of contradictionsIn(label))
    context.addIssue({ code: "custom", path: [key], message });
});

function* contradictionsIn(label: Label): Generator<[key: string, message: string]> {
  const { effects, when_present, content, inert, paths, urls = [], picks = [] } = label;
  const twice = (name: string, other: string) =>
    complaint(`lists ${name}, which is also ${other}`, "List it once.");
  for (const name of Object.keys(label.also_writes ?? {}).filter((arg) => !paths.includes(arg)))
    yield ["also_writes", complaint(`lists ${name}, which is not in paths`, "Add it there.")];
  for (const name of urls) {
    if (isContent(label, name)) yield ["urls", twice(name, "content")];
    if (paths.some((path) => overlaps(path, name))) yield ["urls", twice(name, "in paths")];
  }
  for (const name of picks) {
    if ([...paths, ...urls].some((other) => overlaps(other, name)))
      yield ["picks", twice(name, "in paths or urls")];
  }
  const onlyReads = [...effects, ...Object.values(when_present).flat()].every(isRead);
  for (const name of onlyReads ? [] : picks) {
    // No rule tests an inert argument, so a stranger could choose what such a tool changes.
    if (inert.some((other) => overlaps(other, name))) yield ["picks", twice(name, "inert")];
  }
  const hasContent = content === "all" || content.some((name) => !inert.includes(name));
  if (picks.length > 0 && hasContent && !onlyReads) {
    const cause =
      "cannot go with content on a tool that does more than read, since a pick can choose a stranger's message";
    yield ["picks", complaint(cause, "Remove picks, so that the argument is a destination.")];
  }
}

/** Labels by tool. */
export const labelsSchema = mapOf(exactName, labelSchema);
