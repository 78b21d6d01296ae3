import type { Command } from "commander";
import { registerAsking } from "./agent-ask.js";
import { registerChanges } from "./agent-changes.js";
import { registerDeclarations } from "./agent-declarations.js";
import { registerWorstCase } from "./agent-worst-case.js";

/** Adds `agent`. */
export function register(program: Command): void {
  const agent = program
    .command("agent")
    .description("see what a declaration allows, without running anything");
  registerDeclarations(agent);
  registerAsking(agent);
  registerWorstCase(agent);
  registerChanges(agent);
}
