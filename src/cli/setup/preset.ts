import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { loadProject } from "../../config/project.js";
import type { SetupRequest } from "../../setup/plan.js";
import { applyPreset, presetFiles } from "../../setup/presets/apply.js";
import { codingPreset } from "../../setup/presets/coding.js";
import type { Preset } from "../../setup/presets/preset.js";
import { researchPreset } from "../../setup/presets/research.js";
import { toolchainsOf } from "../../setup/presets/toolchains.js";
import { importRegistries, registryLines } from "../../setup/registries/import.js";
import { planReviewedImport } from "../../setup/registries/unreviewed.js";
import { initPowers } from "../../setup/site.js";
import { answerNo, type CommonOptions } from "../options.js";
import { printAs, printLines, section } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";

/** What `--preset` takes. */
export const PRESETS = ["coding", "research"] as const;

/** The options of `init` that a preset follows. */
export interface PresetOptions extends CommonOptions {
  readonly agent?: string;
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly public?: boolean;
}

/** Runs `init --preset`. */
export async function setUpPreset(
  name: (typeof PRESETS)[number],
  place: Omit<SetupRequest, "agent">,
  options: PresetOptions,
): Promise<void> {
  const asks = !options.yes && !options.dryRun;
  if (asks) requireTerminal("setting up", "Run it in a terminal, or add --yes.");
  const isPublic = async () =>
    options.public ??
    (asks && confirm("Is this repository public, with no secret in its folder (such as a .env)?"));
  const { pin, program } = initPowers(place.machine);
  let preset = name === "coding" ? codingPreset(await isPublic()) : researchPreset(place.machine, program);
  if (name === "coding") preset = await withToolchains(preset, place, asks);
  const request = { ...place, agent: options.agent ?? preset.agent };
  const { agent, configFile } = request;
  const files = [...presetFiles(request, preset).keys()];
  const hasRegistries = existsSync(configFile) && loadProject(configFile, place.machine).settings.registries;
  const imported =
    preset.capabilities.includes("shell") && !hasRegistries
      ? await planReviewedImport(place.machine, configFile)
      : undefined;
  const registries = imported ? section("registry", registryLines(imported)) : [];
  printLines(
    [...preset.summary, ...registries, ...section("write", files)],
    options.json ? process.stderr : process.stdout,
  );
  if (options.dryRun) return printAs(options.json, { preset: name, agent, files }, () => []);
  if (asks && !(await confirm("Go ahead?"))) return answerNo();
  const applied = await applyPreset(request, preset, pin);
  const written = [
    ...new Set([
      ...applied,
      ...(imported ? await importRegistries(place.machine, configFile, imported) : []),
    ]),
  ];
  printAs(options.json, { preset: name, agent, written }, () => [
    "",
    written.length > 0 ? `Done. ${agent} has the ${name} preset.` : "Nothing was changed.",
    ...preset.next(agent, configFile),
  ]);
}

/** Offers the toolchains in the person's home folder to the preset's shell. */
async function withToolchains(
  preset: Preset,
  { machine, configFile }: Omit<SetupRequest, "agent">,
  asks: boolean,
): Promise<Preset> {
  const toolchains = toolchainsOf(machine, dirname(resolve(configFile)));
  const listed = toolchains.paths.join(", ");
  if (listed === "" || (asks && !(await confirm(`May commands in the sandbox read and run ${listed}?`))))
    return preset;
  return {
    ...preset,
    toolchains,
    summary: [...preset.summary, `The sandbox also has these, read-only: ${listed}.`],
  };
}
