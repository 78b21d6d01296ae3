// What `init` prints.
import { dirname, relative } from "node:path";
import type { OutcomeReport, PlanReport } from "../../setup/report.js";
import { orphanFix, orphanText } from "../../setup/rules/orphans.js";
import type { Restored } from "../../setup/undo.js";
import { section } from "../output.js";

const NEXT_RUN =
  "An edit never widens a run in flight: this applies after 10 idle minutes, or `mastbound runs new`.";

const BROWSING =
  "Your browser may be signed in, so each page will ask. `mastbound init --preset research` adds one that does not.";

/** The plan with a line for each server. That holds all that would run, since a yes starts it. */
export function briefPlanLines(report: PlanReport): string[] {
  const { moved, agent } = report;
  const clientFiles = [...new Set(moved.map(({ file }) => file))];
  const width = Math.max(...moved.map(({ integration }) => integration.length)) + 2;
  const row = ({ integration, catalog, env, secrets, source }: PlanReport["moved"][number]) => {
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value} `);
    const line = secrets.reduce(
      (text, name) => text.replaceAll(`\${${name}}`, "…"),
      variables.join("") + source,
    );
    return `  ${integration.padEnd(width)}${catalog ? "known  " : "unknown"}  ${line}`;
  };
  return [
    `These servers will be started once, pinned, and put behind the gate for the agent ${agent}.`,
    ...clientFiles.flatMap((file) => {
      const own = moved.filter((move) => move.file === file);
      return [`From ${own[0]?.client} (${file}):`, ...own.map(row)];
    }),
    "Secrets (…) go to the state folder, and tools get new names. --dry-run shows the whole plan.",
    ...(clientFiles.length > 1 ? [`Each of these clients will see all of ${agent}'s tools.`] : []),
    ...leftLines(report),
  ];
}

/** The plan in full, for `--dry-run`. */
export function planLines(report: PlanReport): string[] {
  const { moved, files, agent } = report;
  if (moved.length === 0) return ["There is nothing to move.", ...leftLines(report)];
  const clientFiles = [...new Set(moved.map(({ file }) => file))];
  return [
    `These servers will be started once, pinned, and put behind the gate for the agent ${agent}:`,
    ...moved.flatMap(({ integration, client, file, source, env, host, catalog, folders, secrets }) => [
      "",
      `${integration}, from ${client} (${file})`,
      ...section("runs", [source]),
      ...section(
        "with",
        Object.entries(env).map(([name, value]) => `${name}=${value}`),
      ),
      ...section("reaches", [host ?? "unknown"]),
      ...section("labels", [catalog ? `from the catalog's ${catalog}` : "to be guessed from its tools"]),
      ...section("folders", folders),
      ...section(
        "secrets",
        secrets.length > 0 ? [`${secrets.join(", ")} (hidden here; they go to the state folder)`] : [],
      ),
    ]),
    "",
    ...section("write", Object.values(files)),
    ...section("repoint", clientFiles),
    "The tools get new names, which are added to the client's own rules and hooks for them.",
    ...(clientFiles.length > 1 ? [`Each of these clients will see all of ${agent}'s tools.`] : []),
    ...leftLines(report),
  ];
}

/** What `init` did. */
export function outcomeLines(report: OutcomeReport): string[] {
  const { written, repointed, tools, leftOut, agent, files } = report;
  if (written.length + repointed.length === 0) {
    const left = leftLines(report);
    return [
      `Nothing was changed${left.length > 0 ? "" : ": every server is behind the gate already"}.`,
      ...left,
    ];
  }
  const folder = dirname(files.config);
  const names = Object.values(files)
    .filter((path) => written.some((file) => file.startsWith(path)))
    .map((path) => relative(folder, path));
  const clients = [...new Set(repointed.map(({ client }) => client))];
  return [
    "",
    `Done. ${agent} has ${tools.length} new tools, at the autonomy ${report.autonomy}.`,
    ...section("wrote", names.length > 0 ? [`${names.join(", ")} in ${folder}`] : []),
    ...section("repointed", [...new Set(repointed.map(({ file }) => file))]),
    ...section(
      "backup",
      repointed.map(({ backup }) => backup),
    ),
    ...section(
      "left out",
      Object.entries(leftOut).map(([tool, why]) => `${tool}: ${why}`),
    ),
    ...section(
      "rules",
      report.rules
        .filter(({ carried }) => carried)
        .map(({ file, rule }) => `${rule} (${file}) covers the new names too`),
    ),
    ...report.rules
      .filter(({ carried }) => !carried)
      .map((rule) => `warning: ${orphanText(rule)}. ${orphanFix(rule)}`),
    ...leftLines(report),
    ...(report.moved.some(({ catalog }) => catalog === "playwright") ? [BROWSING] : []),
    ...(report.extended ? [NEXT_RUN] : []),
    ...(clients.length === 0
      ? []
      : [
          `Restart ${clients.join(" and ")}. Answer held calls with \`mastbound approvals watch\`.`,
          "`mastbound doctor` checks the set-up, and `mastbound init --undo` takes it back.",
        ]),
  ];
}

function leftLines({ stayed, warnings }: PlanReport): string[] {
  const lines = [
    ...stayed.map(({ server, file, reason, bypasses }) =>
      bypasses
        ? `warning: ${server} stays in ${file} and bypasses the gate: ${reason}`
        : `${server} stays in ${file}: ${reason}`,
    ),
    ...warnings.map((text) => `warning: ${text}`),
  ];
  return lines.length > 0 ? ["", ...lines] : [];
}

/** What `init --undo` did, or would do. */
export function undoLines(restored: readonly Restored[], dryRun: boolean): string[] {
  return [
    ...restored.map(({ file, exact, servers }) => {
      const how = exact ? "byte for byte" : "keeping what has changed in it since";
      return `${dryRun ? "Would restore" : "Restored"} ${file} ${how}: ${servers.join(", ") || "its rules"}`;
    }),
    ...(dryRun ? [] : ["Restart the client. mastbound.yaml, its lock file and its agents are still there."]),
  ];
}
