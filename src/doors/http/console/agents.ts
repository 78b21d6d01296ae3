import { agentsIn } from "../../../analysis/commands/check.js";
import { findSubject } from "../../../analysis/commands/subjects.js";
import { declarationSections } from "../../../analysis/declaration-wording.js";
import { watchWarning } from "../../../analysis/watching.js";
import { digestOf } from "../../../core/base/digest.js";
import { MastboundError } from "../../../core/base/errors.js";
import type { Operation } from "../../../core/gate/grant.js";
import type { Section } from "../../../platform/sections.js";
import { functionNames } from "../../models/guarded/names.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

/** An agent in a list, or why its declaration does not load. */
export interface AgentRow {
  readonly name: string;
  readonly purpose?: string;
  readonly autonomy?: string;
  readonly error?: string;
  /** The warning, while it is only watched. */
  readonly watched?: string;
}

/** A declaration, and the operations that `could` may be asked about. */
export interface AgentView {
  readonly purpose: string;
  readonly sections: readonly Section[];
  readonly operations: readonly Operation[];
  /** Changes with the declaration, its labels and the pins. */
  readonly version: string;
  /** The tools that the model door has met, and that it does not declare. */
  readonly undeclared: readonly { readonly name: string; readonly refused: number }[];
}

/** Declarations. Anyone who may start an agent may know what it can do. */
export function agentRoutes({ service }: Site): Route[] {
  return [
    route({
      method: "GET",
      path: "/api/console/agents",
      summary: "The project's agents",
      access: { who: "person" },
      handle: async (): Promise<AgentRow[]> =>
        agentsIn(service.project()).map(({ name, agent }) =>
          agent instanceof MastboundError
            ? { name, error: agent.message }
            : {
                name,
                purpose: agent.declaration.purpose,
                autonomy: agent.declaration.autonomy,
                watched: watchWarning(agent.grant),
              },
        ),
    }),
    route({
      method: "GET",
      path: "/api/console/agents/:id",
      summary: "All that a declaration grants",
      access: { who: "person", subject: "agent" },
      handle: async ({ id }): Promise<AgentView> => {
        const subject = findSubject(id, { config: service.config }, service.machine);
        const { capabilities, tools, hosts, delegates } = subject.grant;
        const ofKind = (kind: Operation["kind"], names: readonly string[]) =>
          names.map((name) => ({ kind, name }));
        const operations = [
          ...ofKind("tool", Object.keys(tools)),
          ...ofKind("capability", capabilities),
          ...ofKind("host", hosts),
          ...ofKind("delegate", delegates),
        ];
        const met = await service.ledger.modelDoor.undeclared({ project: service.config, agent: id });
        const named = met.length > 0 ? functionNames(service.policyOf(id)()) : undefined;
        return {
          undeclared: met.flatMap(({ name, refused }) => (named?.(name).isDeclared ? [] : { name, refused })),
          purpose: subject.agent.declaration.purpose,
          sections: declarationSections(subject),
          operations,
          version: digestOf([subject.grant, subject.project?.lock]),
        };
      },
    }),
  ];
}
