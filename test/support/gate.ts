import { agentFrom } from "../../src/config/agent.js";
import { labelsSchema } from "../../src/config/label-schema.js";
import { inlineSource, parseWith } from "../../src/config/source.js";
import { freshState } from "../../src/core/gate/state.js";
import { declaredToolLocation, resolveCall } from "../../src/core/resolve/resolve.js";

/** The state of a run that a person has just started. */
export const STARTED = freshState({ name: "operator", role: "admin", via: "person" });

/** The real loader and resolver over a project's folders, with no ledger and no integration. */
export function gateIn({ folder, home }, writtenLabels, workspace = [folder]) {
  const labels = new Map(Object.entries(parseWith(labelsSchema, inlineSource(writtenLabels, "labels"))));
  const setting = { folder, workspace, labels };
  const basics = {
    name: "subject",
    kind: "task",
    purpose: "Be tested",
    autonomy: "publish",
    budget: { steps: 50, tool_calls: 50, duration: "1m" },
  };
  return {
    grantOf: (declaration) =>
      agentFrom(inlineSource({ ...basics, ...declaration }, "declaration"), setting).grant,
    resolve: (grants, request, whereabouts = {}) =>
      resolveCall(request, grants, {
        ...declaredToolLocation(grants, request, setting, home),
        ...whereabouts,
      }),
  };
}
