import { type Command, InvalidArgumentError, Option } from "commander";
import { projectFile } from "../../config/project.js";
import { agentName } from "../../config/values.js";
import { doctor } from "../../setup/doctor/doctor.js";
import { checkFound, init, type Questions } from "../../setup/init.js";
import { recordingPins } from "../../setup/pin-history.js";
import { planFor, type SetupRequest } from "../../setup/plan.js";
import { outcomeReport, planReport } from "../../setup/report.js";
import { doctorPowers, initPowers, thisShell } from "../../setup/site.js";
import { undo } from "../../setup/undo.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, printLines } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";
import { briefPlanLines, outcomeLines, planLines, undoLines } from "./init-text.js";
import { PRESETS, type PresetOptions, setUpPreset } from "./preset.js";
import { chooseOwnThings, sortTools } from "./questions.js";
import { signInOnTerminal } from "./sign-in.js";

interface InitOptions extends PresetOptions {
  readonly from?: string;
  readonly preset?: (typeof PRESETS)[number];
  readonly undo?: boolean;
  readonly allowWrites?: boolean;
  readonly ownThings: boolean;
}

/** Adds `init` and `doctor`. */
export function register(program: Command): void {
  subcommand(program, "init", "put the MCP servers that your apps use behind the gate")
    .option("--from <file>", "read and repoint only this client's file")
    .option("--agent <name>", "the agent to write, or to add to (default: assistant)", usableName)
    .option("--yes", "agree to the plan, and to the permits for your own things that rest on no guess")
    .option(
      "--no-own-things",
      "allow no plans, and write no permit to read your own accounts or to write your own folders",
    )
    .option(
      "--allow-writes",
      "also permit writing for file servers that were set up before, or that have your home folder",
    )
    .option("--dry-run", "show the plan; start no server and write nothing")
    .option("--undo", "put the servers back in their clients' settings")
    .addOption(
      new Option("--preset <name>", "write a ready-made agent, and move no server")
        .choices(PRESETS)
        .conflicts(["from", "undo", "allowWrites"]),
    )
    .option("--public", "with the coding preset: nothing in the workspace is private")
    .action(async (options: InitOptions) => {
      const { preset } = options;
      const place = placeOf(options);
      const pinning = (work: () => Promise<void>) => recordingPins(place.machine, place.configFile, work);
      if (preset) return pinning(() => setUpPreset(preset, place, options));
      const { agent = "assistant", from, allowWrites } = options;
      const request = { ...place, agent, from, allowWrites };
      if (!options.undo) return pinning(() => setUp(request, options));
      const dryRun = options.dryRun ?? false;
      printAs(options.json, await undo(request, dryRun), (restored) => undoLines(restored, dryRun));
    });

  subcommand(program, "doctor", "check the set-up, and say how to mend what is wrong").action(
    async (options: CommonOptions) => {
      const target = placeOf(options);
      const findings = await doctor(target, doctorPowers(target.machine));
      printAs(options.json, findings, () =>
        findings.flatMap((finding) => [
          `${finding.status.padEnd(9)}${finding.check}: ${finding.message}`,
          ...(finding.status === "ok" ? [] : [`         fix: ${finding.fix}`]),
        ]),
      );
      if (findings.some(({ status }) => status === "problem")) answerNo();
    },
  );
}

function placeOf(options: CommonOptions) {
  const machine = thisMachine();
  return { machine, shell: thisShell(machine), configFile: projectFile(configOf(options)) };
}

function usableName(text: string): string {
  const parsed = agentName.safeParse(text);
  if (!parsed.success) throw new InvalidArgumentError("Use at most 64 ASCII letters, digits, - and _.");
  return parsed.data;
}

async function setUp(request: SetupRequest, options: InitOptions): Promise<void> {
  const plan = planFor(request);
  checkFound(plan);
  if (options.dryRun) return printAs(options.json, planReport(plan), planLines);
  const say = (lines: readonly string[]) => printLines(lines, options.json ? process.stderr : process.stdout);
  const moving = plan.moves.length > 0;
  if (moving) say(briefPlanLines(planReport(plan)));
  if (!options.yes && (moving || options.allowWrites)) {
    requireTerminal("setting up", "Run it in a terminal, or add --yes.");
    if (!(await confirm(moving ? "Go ahead?" : "Let the agent write files unasked?"))) return answerNo();
  }
  const questions: Questions = {
    signIn: options.yes ? undefined : signInOnTerminal,
    sortTools: (guesses) => sortTools(guesses, say, !options.yes && moving),
    allowOwnThings: async (choices) =>
      options.ownThings ? chooseOwnThings(choices, say, !options.yes && moving) : [],
  };
  const report = outcomeReport(await init(plan, questions, initPowers(request.machine)));
  printAs(options.json, report, outcomeLines);
  const nothingIsGated = report.moved.length === 0 && (moving || plan.gateways.length === 0);
  if (nothingIsGated) answerNo();
}
