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
  effects: effects.describe("What the tool can do."),
  when_present: mapOf(exactName, effects).default({}).describe("Further effects when an argument is sent."),
  result: word(RESULT_CLASSES).default("external_untrusted").describe("Whose words the result can hold."),
  private: z.boolean().default(true).describe("Whether the result is private material."),
  content: z
    .union([word(["all"]), listOf(exactName)])
    .default([])
    .describe("The arguments that cannot change where a call goes, what it touches or what it runs."),
  paths: listOf(exactName).default([]).describe("The arguments that name local files."),
  inert: listOf(exactName).default([]).describe("Content that carries nothing. Permits need not list it."),
});

/** Labels by tool. */
export const labelsSchema = mapOf(exactName, labelSchema);
