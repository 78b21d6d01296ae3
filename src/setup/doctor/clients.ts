import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import which from "which";
import { IGNORE_LOCAL_ENV } from "../../doors/hooks/gemini/local-env.js";
import { readSettings } from "../../editing/settings-file.js";
import { valueAt } from "../../editing/syntax.js";
import { backupsOf } from "../backups.js";
import { knownSections, type Section } from "../clients/clients.js";
import { environmentOf, type Gateway, gatewayIn } from "../clients/gateway-entry.js";
import { listedAt } from "../clients/listed.js";
import type { SetupRequest } from "../plan.js";
import { type Finding, ok, problem, warning } from "./finding.js";

/** The project and machine that `doctor` checks. */
export type CheckTarget = Pick<SetupRequest, "configFile" | "machine" | "shell">;

/** What the clients' settings show, which of them start this project's gateway, and the variables that they hand it. */
export function checkClients(target: CheckTarget, agents: readonly string[]) {
  const { listings, unreadable } = listedAt(sectionsOf(target), target.shell);
  const findings = unreadable.map(({ message, hint }) => warning("clients", message, hint));
  const handedOn = new Set<unknown>();
  const gated: Section[] = [];
  for (const { section, servers, limits } of listings) {
    for (const [key, entry] of [...servers].filter(([name, value]) => limits.starts(name, value))) {
      const gateway = gatewayIn(key, entry, section);
      if (gateway === undefined) {
        const message = `${key} in ${section.file} bypasses the gate`;
        findings.push(
          warning(
            "clients",
            message,
            `Run \`mastbound init\` to move it, or remove it from ${section.client}.`,
          ),
        );
      } else if (gateway.configFile === target.configFile) {
        for (const name of environmentOf(entry).keys()) handedOn.add(name);
        gated.push(section);
        findings.push(checkEntry(gateway, entry, section, target, agents));
      }
    }
  }
  return { findings, handedOn, gated };
}

/** The usual places, and any other file that `init --from` repointed. */
function sectionsOf({ machine, configFile, shell }: CheckTarget): Section[] {
  const repointed = backupsOf(machine, configFile)
    .list()
    .map(({ section }) => section);
  const all = [...repointed, ...knownSections(shell)];
  return [...new Map(all.map((section) => [JSON.stringify([section.file, section.path]), section])).values()];
}

function checkEntry(
  { program, agent }: Gateway,
  entry: unknown,
  { client, file }: Section,
  { machine, shell }: CheckTarget,
  agents: readonly string[],
): Finding {
  const isGone = (word: string, at: number) =>
    isAbsolute(word)
      ? !existsSync(word)
      : at === 0 && !which.sync(word, { path: shell.env.PATH, nothrow: true });
  const gone = program.find(isGone);
  if (gone !== undefined) {
    return problem(
      "clients",
      `${file} starts ${gone}, which is gone`,
      "Run `mastbound init --undo`, then `mastbound init`.",
    );
  }
  if (!agents.includes(agent)) {
    return problem(
      "clients",
      `${file} starts the agent ${agent}, which does not load`,
      `Write or mend agents/${agent}.yaml.`,
    );
  }
  const home = environmentOf(entry).get("MASTBOUND_HOME") ?? machine.home;
  const [setting, value] = IGNORE_LOCAL_ENV;
  if (
    home === machine.home &&
    client === "Gemini CLI" &&
    valueAt(readSettings(file).data, setting) !== value
  ) {
    const message = `${file} lets the project's .env load code into the gateway`;
    return problem("clients", message, `Set ${setting.join(".")} to true there.`);
  }
  if (home === machine.home) return ok("clients", `${client} goes through the gate (${file})`);
  const message = `${file} uses another state folder, so its approvals do not show here`;
  return problem("clients", message, `Set MASTBOUND_HOME to ${String(home)} in this shell.`);
}
