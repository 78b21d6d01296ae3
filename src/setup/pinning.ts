import { dirname } from "node:path";
import type { Integration } from "../config/integration.js";
import type { Pin } from "../config/lock.js";
import type { Project } from "../config/project.js";
import { secretsOf } from "../config/secrets/secret-values.js";
import { settingsSchema } from "../config/settings.js";
import { messageOf } from "../core/base/errors.js";
import type { Secrets } from "../core/chain/redaction.js";
import { pinOf } from "../core/resolve/tools.js";
import { foldersOf } from "./integration.js";
import { integrationsIn, type Plan, type UnmovedServer, variablesAfter } from "./plan.js";

/** Starts a server, and lists its definitions with the secrets taken out. With `approved`, only that code is started. */
export type Pinner = (
  integration: Integration,
  project: Pick<Project, "folder" | "workspace" | "home" | "secrets">,
  approved?: Pin,
) => Promise<Pin>;

/** A plan whose servers have been started. Those that did not start are moved to `stays`. */
export interface PinnedPlan extends Plan {
  readonly pins: ReadonlyMap<string, Pin>;
}

/** Pins each new integration. One that is pinned already keeps its pin: init never approves a change. */
export async function pinned(plan: Plan, pin: Pinner): Promise<PinnedPlan> {
  const pins = new Map<string, Pin>();
  const failures = new Map<string, string>();
  const { configFile, machine } = plan.request;
  const folder = dirname(configFile);
  // All that may end up in the workspace.
  const workspace = [
    folder,
    ...(plan.project?.workspace ?? []),
    ...integrationsIn(plan.moves).flatMap(foldersOf),
  ];
  const site = { folder, workspace, home: machine.home, secrets: secretsAfter(plan) };
  const attempts = integrationsIn(plan.moves).map(async (integration) => {
    const { name } = integration;
    try {
      pins.set(name, (plan.project && pinOf(plan.project, integration)) ?? (await pin(integration, site)));
    } catch (error) {
      const unset = plan.moves.find((move) => move.integration.name === name)?.unset ?? [];
      const hint = unset.length > 0 ? `; set ${unset.join(" and ")} and run init again` : "";
      failures.set(name, messageOf(error) + hint);
    }
  });
  await Promise.all(attempts);
  return without({ ...plan, pins }, failures);
}

/** The plan with some integrations' servers left in their clients, each for its reason. */
export function without(plan: PinnedPlan, reasons: ReadonlyMap<string, string>): PinnedPlan {
  const failed = plan.moves.flatMap(({ section, key, integration }): UnmovedServer[] => {
    const reason = reasons.get(integration.name);
    return reason === undefined ? [] : [{ section, key, reason, bypasses: true }];
  });
  const moves = plan.moves.filter(({ integration }) => !reasons.has(integration.name));
  const pins = new Map([...plan.pins].filter(([name]) => !reasons.has(name)));
  return { ...plan, moves, stays: [...plan.stays, ...failed], pins };
}

/** The secrets that the gateway will redact from definitions. Using the same ones here keeps the pin matching. */
function secretsAfter({ project, moves, request }: Plan): Secrets {
  const settings = project?.settings ?? settingsSchema.parse({});
  const added = Object.fromEntries(integrationsIn(moves).map(({ name, written }) => [name, written]));
  const integrations = { ...settings.integrations, ...added };
  return secretsOf({ ...settings, integrations }, variablesAfter(request, moves));
}
