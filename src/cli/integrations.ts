import type { Command } from "commander";
import {
  approveIntegration,
  integrationNamed,
  integrationSummary,
  type Review,
  reviewIntegration,
  reviewText,
} from "../app/integrations.js";
import { toolNamesIn } from "../config/lock.js";
import { loadProject, type Project } from "../config/project.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "./options.js";
import { printAs, printLines, table } from "./output.js";
import { confirm, requireTerminal } from "./terminal.js";

/** Adds `integrations`. */
export function register(program: Command): void {
  const integrations = program
    .command("integrations")
    .description("see and approve the MCP servers behind the gate");

  subcommand(integrations, "list", "list the integrations and what is pinned; it starts none").action(
    (options: CommonOptions) => {
      const project = loadProject(configOf(options), thisMachine());
      const listed = [...project.integrations.values()].map((integration) =>
        integrationSummary(project, integration),
      );
      const rows = listed.map(({ name, host = "unknown", approved, tools, unlabelled, source }) => {
        return [name, host, approved ? "approved" : "not approved", tools.length, unlabelled.length, source];
      });
      const head = ["NAME", "HOST", "STATUS", "TOOLS", "UNLABELLED", "SOURCE"];
      printAs(options.json, listed, () =>
        rows.length === 0 ? ["There are no integrations."] : table(head, rows),
      );
    },
  );

  subcommand(
    integrations,
    "approve <name>",
    "start a server, show how its definitions differ from the lock file, and pin them",
  )
    .option("--yes", "pin without asking")
    .action(async (name: string, options: CommonOptions & { yes?: boolean }) => {
      const project = loadProject(configOf(options), thisMachine());
      const review = await reviewIntegration(project, integrationNamed(project, name));
      if (review.differs) {
        printLines(reviewLines(project, review), options.json ? process.stderr : process.stdout);
        if (!options.yes) requireTerminal("approving an integration", "Run it in a terminal, or add --yes.");
        if (!options.yes && !(await confirm(`Pin these definitions of ${name}?`))) return answerNo();
        await approveIntegration(project, review);
      }
      const tools = toolNamesIn(review.pin).map((tool) => `${name}.${tool}`);
      const unlabelled = tools.filter((tool) => !project.labels.has(tool));
      printAs(
        options.json,
        { name, changed: review.differs, changes: review.changes, tools, unlabelled },
        () => [
          review.differs
            ? `Pinned ${name}. An agent can use the tools that its declaration names.`
            : `${name} is as it was pinned.`,
          ...(unlabelled.length > 0
            ? [`With no label, these count as having every effect: ${unlabelled.join(", ")}`]
            : []),
        ],
      );
    });
}

function reviewLines(project: Project, review: Review): string[] {
  const { source, diffs } = reviewText(project, review);
  return [source, ...diffs.flatMap(({ title, lines }) => ["", title, ...lines])];
}
