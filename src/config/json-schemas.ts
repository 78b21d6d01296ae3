import { z } from "zod";
import { declarationSchema } from "./declaration.js";
import { playbookSchema } from "./playbooks.js";
import { settingsSchema } from "./settings.js";

/** The JSON Schemas that the package publishes for editors, by file name. */
export function jsonSchemas(): Record<string, unknown> {
  const options = { io: "input", target: "draft-7" } as const;
  return {
    "mastbound.schema.json": { title: "mastbound.yaml", ...z.toJSONSchema(settingsSchema, options) },
    "playbook.schema.json": { title: "A Mastbound playbook", ...z.toJSONSchema(playbookSchema, options) },
    "agent.schema.json": { title: "A Mastbound declaration", ...z.toJSONSchema(declarationSchema, options) },
  };
}
