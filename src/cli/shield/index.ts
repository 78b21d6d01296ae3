import type { Command } from "commander";
import { localAdministration } from "../../host/administration.js";
import { CAUGHT, causeOf, restraintText } from "../../oversight/shield/case-wording.js";
import { checkDeclared, type ShieldStatus, shieldStatus } from "../../oversight/shield/status.js";
import { lengthOfTime } from "../duration.js";
import { answerNo, type ReasonOption, thisMachine, withReason } from "../options.js";
import { printAs, section, timeOf } from "../output.js";
import {
  type EndingOptions,
  endedLines,
  endingSubcommand,
  type ShieldOptions,
  shieldSubcommand,
  withShield,
} from "./options.js";

const A_DAY = 24 * 60 * 60_000;

/** Adds `shield`. */
export function register(program: Command): void {
  const shield = program
    .command("shield")
    .description("pause an agent, lay tripwires, and see what is in force");

  shieldSubcommand(
    shield,
    "status",
    "list the pauses, flags, tripwires, open cases and unsent messages",
  ).action((options: ShieldOptions) =>
    withShield(thisMachine(), options, async (ledger, project) => {
      printAs(options.json, await shieldStatus(ledger, project, Date.now()), statusLines);
    }),
  );

  shieldSubcommand(shield, "pause <agent>", "refuse all of an agent's calls for a time")
    .option("--for <duration>", "how long, such as 90m (default: 24h)", lengthOfTime)
    .option("--reason <text>", "why, for other people; the model is not told")
    .option("--shorten", "take the place of a pause that would last longer")
    .action((agent: string, options: ShieldOptions & { for?: number; reason?: string; shorten?: boolean }) =>
      withShield(
        thisMachine(),
        options,
        async (ledger, project) => {
          checkDeclared(project, agent);
          const pausing = {
            reason: options.reason ?? "",
            length: options.for ?? A_DAY,
            shorten: options.shorten,
          };
          const { until, kept } = await localAdministration(ledger, thisMachine(), project).pause(
            agent,
            pausing,
          );
          printAs(options.json, { agent, until, kept }, () => [
            `${agent} is paused for everyone until ${timeOf(until)}.`,
            ...(kept
              ? ["That pause was in force already, and is longer. To cut it short, add --shorten."]
              : []),
          ]);
        },
        "create",
      ),
    );

  endingSubcommand(shield, "lift <agent>", "end a pause early; exit 1 if there was none").action(
    (agent: string, options: EndingOptions) =>
      withShield(
        thisMachine(),
        options,
        async (ledger, project) => {
          const selection = { project: project.file, agent, owner: options.owner, all: options.all };
          const ended = await localAdministration(ledger, thisMachine(), project).liftPause({
            ...selection,
            reason: options.reason,
          });
          const lifted = ended.length > 0;
          if (!lifted) {
            checkDeclared(project, agent);
            answerNo();
          }
          const left = await ledger.protections.onAgent(selection, "pause", Date.now());
          printAs(options.json, { agent, lifted }, () => endedLines(agent, "paused", ended, left));
        },
        "create",
      ),
  );

  registerTripwires(shield.command("tripwire").description("decoy values that no honest task needs"));
}

function registerTripwires(tripwire: Command): void {
  shieldSubcommand(tripwire, "add [value]", "lay a tripwire; with no value, one is made up")
    .option("--note <text>", "where you put it, to know it by")
    .action((value: string | undefined, options: ShieldOptions & { note?: string }) =>
      withShield(
        thisMachine(),
        options,
        async (ledger, project) => {
          const newTripwire = { note: options.note ?? "", value };
          printAs(
            options.json,
            await localAdministration(ledger, thisMachine(), project).addTripwire(newTripwire),
            (laid) => [
              `The tripwire ${laid.id} is ${laid.value}`,
              "It is not shown again. Put it where only a hijacked agent would have a use for it.",
            ],
          );
        },
        "create",
      ),
    );

  shieldSubcommand(tripwire, "list", "list the tripwires, without their values").action(
    (options: ShieldOptions) =>
      withShield(thisMachine(), options, async (ledger, project) => {
        const status = await shieldStatus(ledger, project, Date.now());
        printAs(options.json, status.tripwires, () => tripwireLines(status));
      }),
  );

  withReason(shieldSubcommand(tripwire, "remove <id>", "take a tripwire up")).action(
    (id: string, options: ShieldOptions & ReasonOption) =>
      withShield(
        thisMachine(),
        options,
        async (ledger, project) => {
          await localAdministration(ledger, thisMachine(), project).removeTripwire(id, options.reason);
          printAs(options.json, { removed: id }, () => [`Removed ${id}.`]);
        },
        "create",
      ),
  );
}

function statusLines(status: ShieldStatus): string[] {
  const { paused, flagged, cases, unsent, problems } = status;
  const pauses = paused.map((pause) => `${pause.name} ${restraintText(pause, timeOf)}`);
  const flags = flagged.map((flag) => `${flag.name} ${restraintText(flag, timeOf)}`);
  const open = cases.map(({ id, agent, playbook }) => `${id}  ${agent} ${CAUGHT[playbook]}`);
  const messages = unsent.map(
    ({ about, recipient, fault }) => `${about} to ${recipient}: ${fault ?? "on its way"}`,
  );
  return [
    ...section("Paused", pauses, "nobody"),
    ...section("Flagged", flags, "nobody"),
    ...section("Cases", open, "none open"),
    ...tripwireLines(status),
    ...section("Unsent", messages),
    ...section("Mistakes", problems),
  ];
}

function tripwireLines({ tripwires }: ShieldStatus): string[] {
  const lines = tripwires.map((one) => `${one.name} since ${timeOf(one.since)}, ${causeOf(one)}`);
  return section("Tripwires", lines, "none");
}
