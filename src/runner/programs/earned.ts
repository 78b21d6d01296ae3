// A program's writes cannot wait for a person. So while it can write, it hears only from models that have earned that.
import type { RunSnapshot } from "../../core/call/revalidator.js";
import type { Run } from "../../core/chain/rows.js";
import { workspaceAccess } from "../../core/gate/grant.js";
import type { Service } from "../../host/service.js";
import { earnedBy } from "../evaluations/earned.js";
import { RunOver } from "../model/endings.js";

/** Makes the workspace read-only for a program that has tokens to spend, if no route's model has earned more. */
export async function narrowedToEarned(
  service: Service,
  run: Run,
  snapshot: RunSnapshot,
): Promise<RunSnapshot> {
  const { grants, access } = snapshot;
  if (access !== "write" || grants.some(({ budget }) => budget.tokens === 0)) return snapshot;
  const routes = Object.keys(service.policyOf(run.agent)().project.settings.routes);
  if (routes.length === 0 || (await unearned(service, run, routes)).length < routes.length) return snapshot;
  service.log(
    `The program may only read the workspace, because no model has passed \`mastbound agent eval ${run.agent}\`.`,
  );
  return { ...snapshot, access: workspaceAccess(grants, "propose") };
}

/** Throws a `RunOver` unless the model of each of these routes has earned the right to write. */
export async function checkEarnedWriting(
  service: Service,
  run: Run,
  routes: Iterable<string>,
): Promise<void> {
  const [route] = await unearned(service, run, routes);
  if (route === undefined) return;
  const evaluation = `mastbound agent eval ${run.agent} --route ${route}`;
  throw new RunOver(
    "stopped",
    `it can write the workspace, and asked a model that has not passed \`${evaluation}\``,
  );
}

async function unearned(service: Service, run: Run, routes: Iterable<string>): Promise<string[]> {
  const found: string[] = [];
  for (const route of routes)
    if ((await earnedBy(service.ledger, service.policyOf(run.agent)(), route)) === "propose")
      found.push(route);
  return found;
}
