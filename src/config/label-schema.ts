import { z } from "zod";
import { EFFECTS, type Label, RESULT_CLASSES } from "../core/gate/label.js";
import { complaint } from "./explain.js";
import { exactName, keyed, listOf, mapOf, word } from "./values.js";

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
      "The arguments, or `all`, that cannot change where a call goes, what it touches or what it runs. Every other argument is a destination.",
    ),
  paths: listOf(exactName).default([]).describe("The arguments that name local files."),
  inert: listOf(exactName)
    .default([])
    .describe(
      "Content such as a page size, which permits need not list. Its value is not checked, so a service that logs it sees whatever was sent.",
    ),
});

/** Labels by tool. */
export const labelsSchema = mapOf(exactName, labelSchema);
