import type { Command } from "commander";
import { loadProject } from "../../config/project.js";
import type { Consent } from "../../tools/desktop/consent.js";
import type { CellStatus } from "../../tools/desktop/status.js";
import {
  answerNo,
  type CommonOptions,
  configOf,
  positiveInteger,
  subcommand,
  thisMachine,
} from "../options.js";
import { printAs } from "../output.js";

const USUAL_WAIT = 120;
const LONGEST_WAIT = 24 * 60 * 60;

/** Adds `cell` and `desktop`. */
export function register(program: Command): void {
  const cell = program.command("cell").description("check the microVM in which agents work a desktop app");
  subcommand(cell, "status", "try a cell, and say what is missing; exit 1 if cells do not work").action(
    async (options: CommonOptions) => {
      const { backendOf } = await import("../../tools/desktop/host.js");
      const { cellStatus } = await import("../../tools/desktop/status.js");
      const machine = thisMachine();
      const backend = backendOf(loadProject(configOf(options), machine));
      const status = await cellStatus(machine.home, backend);
      if (!status.works) answerNo();
      printAs(options.json, status, statusLines);
    },
  );

  program
    .command("desktop")
    .description("ask your own desktop, which no run can use")
    .command("consent")
    .description("ask for keyboard and pointer, report the answer, and give them up; exit 1 unless granted")
    .option("--wait <seconds>", "how long to wait for an answer", positiveInteger, USUAL_WAIT)
    .option("--json", "print JSON")
    .action(async ({ wait, json }: { wait: number; json?: boolean }) => {
      const { askConsent } = await import("../../tools/desktop/consent.js");
      const address = thisMachine().env.DBUS_SESSION_BUS_ADDRESS;
      const consent = await askConsent(address, Math.min(wait, LONGEST_WAIT) * 1000);
      if (consent.answer !== "granted") answerNo();
      printAs(json, consent, () => [
        answerLine(consent),
        "The session is closed. No run can use this desktop.",
      ]);
    });
}

function statusLines(status: CellStatus): string[] {
  if (!status.works) {
    const lacks = status.missing.flatMap(({ what, fix }) => [`  ${what}`, `    ${fix}`]);
    return ["Cells do not work on this host.", ...lacks];
  }
  const { restore_ms, read_ms, elements } = status.trial;
  return [
    `Cells work on this host: one was restored in ${restore_ms} ms, and showed ${elements} elements in ${read_ms} ms.`,
  ];
}

function answerLine({ answer, keyboard }: Consent): string {
  switch (answer) {
    case "granted":
      return "Granted: keyboard and pointer.";
    case "partly":
      return `Granted only the ${keyboard ? "keyboard" : "pointer"}.`;
    case "denied":
      return "Denied.";
    case "ended":
      return "Not granted: the dialog ended without an answer.";
  }
}
