import type { SetupRequest } from "../../setup/plan.js";
import { applyPreset, presetFiles } from "../../setup/presets/apply.js";
import { codingPreset } from "../../setup/presets/coding.js";
import { researchPreset } from "../../setup/presets/research.js";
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
  const preset = name === "coding" ? codingPreset(await isPublic()) : researchPreset(place.machine, program);
  const request = { ...place, agent: options.agent ?? preset.agent };
  const { agent, configFile } = request;
  const files = [...presetFiles(request, preset).keys()];
  printLines([...preset.summary, ...section("write", files)], options.json ? process.stderr : process.stdout);
  if (options.dryRun) return printAs(options.json, { preset: name, agent, files }, () => []);
  if (asks && !(await confirm("Go ahead?"))) return answerNo();
  const written = await applyPreset(request, preset, pin);
  printAs(options.json, { preset: name, agent, written }, () => [
    "",
    written.length > 0 ? `Done. ${agent} has the ${name} preset.` : "Nothing was changed.",
    ...preset.next(agent, configFile),
  ]);
}
