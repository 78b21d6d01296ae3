import type { Project } from "../../config/project.js";
import { pinOf } from "../../core/resolve/tools.js";
import { backupsOf } from "../backups.js";
import type { Section } from "../clients/clients.js";
import { type Namer, renamesOf } from "../rules/carry.js";
import { orphanFix, orphansOf, orphanText } from "../rules/orphans.js";
import type { CheckTarget } from "./clients.js";
import { type Finding, warning } from "./finding.js";

/** The rules and hooks of each gated client that match an integration's tool only by the name that it used to have. */
export function checkRules(
  { machine, configFile, shell }: CheckTarget,
  project: Project,
  gated: readonly Section[],
  namer: Namer,
): Finding[] {
  const moved = backupsOf(machine, configFile)
    .list()
    .flatMap(({ integrations = {} }) => Object.entries(integrations));
  const renames = [...project.integrations.values()].flatMap((integration) => {
    const keys = moved.filter(([, name]) => name === integration.name).map(([key]) => key);
    return [...new Set(keys.length > 0 ? keys : [integration.name])].flatMap((key) =>
      renamesOf(key, integration, pinOf(project, integration), namer),
    );
  });
  const orphans = gated.flatMap((section) => orphansOf(section, renames, shell));
  const distinct = new Map(orphans.map((orphan) => [orphanText(orphan), orphanFix(orphan)]));
  return [...distinct].map(([message, fix]) => warning("rules", message, fix));
}
