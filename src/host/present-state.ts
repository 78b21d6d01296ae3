// What stands in an agent's way now, apart from its declaration.
import { operationOf, type Step } from "../analysis/question.js";
import type { Subject } from "../analysis/subject.js";
import { MastboundError } from "../core/base/errors.js";
import { restraintsOn } from "../core/call/restraints.js";
import { idOf } from "../core/gate/access.js";
import { OPEN_WEB } from "../core/gate/grant.js";
import { narrowToPrincipal } from "../core/gate/narrow.js";
import type { Principal } from "../core/gate/state.js";
import { pinnedDefinition } from "../core/resolve/resolve.js";
import { homeOf, isAsPinned } from "../core/resolve/tools.js";
import type { Service } from "./service.js";

/** The pause or flag on an agent, and those of its tools that cannot be called, each with why. */
export interface PresentState {
  readonly restraints: NonNullable<Subject["restraints"]>;
  readonly unusable: readonly { readonly tool: string; readonly why: string }[];
}

/** Looks up what a real call would meet. Like one, it starts a tool's server to compare the tool with its pin. */
export async function presentState(
  service: Service,
  agent: string,
  starter: Principal,
  { op, args = {} }: Step,
): Promise<PresentState> {
  const policy = service.policyOf(agent)();
  const grant = narrowToPrincipal(policy.agent.grant, starter);
  const protections = await service.ledger.protections.covering(service.config, idOf(starter), Date.now());
  const restraints = restraintsOn([grant], protections);
  const { kind, name } = operationOf(op);
  const isMeant = (tool: string, host: string) =>
    kind === "tool" ? tool === name : kind === "host" && (host === name || host === OPEN_WEB);
  const whyUnusable = async (tool: string) => {
    const home = homeOf(policy.project, tool);
    const pinned = pinnedDefinition(policy, { kind: "tool", name: tool, args });
    if (home === undefined || pinned === undefined) return undefined;
    const toolbox = service.toolbox.of(idOf(starter));
    const { definition } = await toolbox.reach(policy.project, home.integration, home.name, args);
    return isAsPinned(definition, pinned) ? undefined : "its definition has changed since it was pinned";
  };
  const meant = restraints.paused
    ? []
    : Object.entries(grant.tools).filter(([tool, { host }]) => isMeant(tool, host));
  const looks = meant.map(async ([tool]) => {
    const why = await whyUnusable(tool).catch((error) =>
      error instanceof MastboundError ? error.message : Promise.reject(error),
    );
    return why === undefined ? [] : { tool, why };
  });
  return { restraints, unusable: (await Promise.all(looks)).flat() };
}
