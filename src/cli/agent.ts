import type { Command } from "commander";
import { registerAsking } from "./agent-ask.js";
import { registerChanges } from "./agent-changes.js";
import { registerDeclarations } from "./agent-declarations.js";
import { registerEvaluating } from "./agent-eval.js";
import { registerRemoving } from "./agent-remove.js";
import { registerRunning } from "./agent-run.js";
import { registerWorstCase } from "./agent-worst-case.js";

/** Adds `agent`. */
export function register(program: Command): void {
  const agent = program
    .command("agent")
    .description("see what a declaration allows, and run or evaluate it on a model");
  registerDeclarations(agent);
  registerAsking(agent);
  registerWorstCase(agent);
  registerChanges(agent);
  registerRunning(agent);
  registerEvaluating(agent);
  registerRemoving(agent);
}
