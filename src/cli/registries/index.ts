import { rmSync } from "node:fs";
import type { Command } from "commander";
import { loadProject, requireConfig } from "../../config/project.js";
import { approveReviewed, importRegistries, registryLines } from "../../setup/registries/import.js";
import { planReviewedImport } from "../../setup/registries/unreviewed.js";
import { Approved } from "../../tools/installs/approved.js";
import { ECOSYSTEMS } from "../../tools/installs/ecosystems/index.js";
import { approvedFolder } from "../../tools/installs/installs.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, section } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";

/** Adds `registries`. */
export function register(program: Command): void {
  const registries = program
    .command("registries")
    .description("let commands in the sandbox install packages");

  subcommand(registries, "import", "copy the registries and credentials from your package managers' settings")
    .option("--yes", "do not ask first")
    .action(async (options: CommonOptions & { readonly yes?: boolean }) => {
      const [machine, config] = [thisMachine(), configOf(options)];
      requireConfig(config);
      if (!options.yes) requireTerminal("importing registries", "Run it in a terminal, or add --yes.");
      const plan = await planReviewedImport(machine, config);
      printLines(section("Registry", registryLines(plan)), options.json ? process.stderr : process.stdout);
      if (!options.yes && !(await confirm("Let the sandbox install from these?"))) return answerNo();
      const written = await importRegistries(machine, config, plan);
      printAs(options.json, { registries: plan.registries, written }, () => ["Done."]);
    });

  subcommand(registries, "list", "show the registries, and the packages that may be fetched unasked").action(
    (options: CommonOptions) => {
      const project = loadProject(configOf(options), thisMachine());
      const packages = ECOSYSTEMS.flatMap((ecosystem) =>
        [...new Approved(approvedFolder(project), ecosystem).ranges]
          .sort(([one], [other]) => (one < other ? -1 : 1))
          .map(([name, ranges]) => ({ kind: ecosystem.kind, name, ranges: [...ranges] })),
      );
      printAs(options.json, { registries: project.settings.registries ?? {}, packages }, () => [
        ...section(
          "Registry",
          registryLines({ registries: project.settings.registries }),
          "none: run `mastbound registries import`",
        ),
        ...section(
          "Approved",
          packages.map(({ kind, name, ranges }) => `${kind}: ${name} ${ranges.join(" | ")}`),
          "nothing",
        ),
      ]);
    },
  );

  subcommand(registries, "forget", "take back every package but those that reviewed files name now").action(
    async (options: CommonOptions) => {
      const machine = thisMachine();
      const project = loadProject(configOf(options), machine);
      rmSync(approvedFolder(project), { recursive: true, force: true });
      await approveReviewed(machine, project);
      printAs(options.json, { forgotten: true }, () => ["Only what reviewed files name is approved now."]);
    },
  );
}
