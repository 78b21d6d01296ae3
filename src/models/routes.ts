import type { Project } from "../config/project.js";
import type { ModelBudget } from "../core/spending/model-budget.js";
import type { BusyWait } from "./failure.js";
import type { Model } from "./language-model.js";
import { routeOf } from "./route.js";
import { tariffOf } from "./spending/prices.js";

const RETRIES = 3;

/**
 * A route's model for the AI SDK, paid for from `modelBudget`: a run's is `guard.modelBudget`. A route that cannot be used
 * fails here. The model throws `ModelRefused` for a budget or cap, and `ProviderFailure` for a provider.
 */
export async function languageModel(
  project: Project,
  name: string,
  modelBudget: ModelBudget,
  onBusy?: (wait: BusyWait) => void,
): Promise<{ readonly model: Model }> {
  const route = routeOf(project, name);
  await tariffOf(route, Date.now());
  const [{ languageModelOf }, { meteredFetch }] = await Promise.all([
    import("./language-model.js"),
    import("./spending/metered.js"),
  ]);
  const model = await languageModelOf(
    route,
    meteredFetch({ route, modelBudget, clock: Date.now, retries: RETRIES, onBusy }),
  );
  return { model };
}
