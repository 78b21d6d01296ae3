import { z } from "zod";
import { builtIn } from "../descriptor.js";

/** The tools that list and read skills. */
export const SKILL_TOOLS = {
  list_skills: builtIn(
    z.strictObject({}).describe("Lists the skills that can be read, with what each is for."),
    async (_, context) => (await import("./skills.js")).prepareListSkills(context),
  ),
  read_skill: builtIn(
    z
      .strictObject({
        skill: z.string(),
        file: z.string().max(500).optional().describe("A file in the skill's folder."),
      })
      .describe("Reads a skill's SKILL.md, or another of its files."),
    async (args, context) => (await import("./skills.js")).prepareReadSkill(args, context),
  ),
};
