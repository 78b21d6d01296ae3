// A run's requests to its model and its reviewer, and the ending that each kind of failure means.

import type { CallRequest } from "../core/call/request.js";
import { failureReason } from "../core/chain/entries.js";
import { type Budget, NOTHING_SPENT } from "../core/gate/budget.js";
import type { Grant, Grants } from "../core/gate/grant.js";
import { budgetLimits, cover, type Demand, type Limit } from "../core/gate/spending.js";
import type { ModelBudget } from "../core/spending/model-budget.js";
import { ModelRefused, ProviderFailure, type Trouble } from "../models/failure.js";
import { review } from "../models/reviewer.js";
import { languageModel } from "../models/routes.js";
import type { AskModel, Payer } from "./model/agent-loop.js";
import { budgetSpent, RunOver, TooLarge } from "./model/endings.js";
import { turnOf } from "./model/turn.js";

const SEND_LESS = "Send less, start a new chat";

/** Asks the model on a route, at the payer's cost. */
export function askerOn(route: string): AskModel {
  return async (asking, payer) => {
    const { grants, policies } = payer.effectiveGrants;
    const { project } = policies[0];
    let cut = () => cutShort();
    let oversize: RunOver | undefined;
    const modelBudget: ModelBudget = {
      async reserve(name, demand) {
        const reservation = await payer.modelBudget.reserve(name, demand);
        if (reservation.verdict === "allow" && reservation.output < demand.output.most)
          cut = () => cutBy(payer, demand, reservation.output);
        if (reservation.verdict === "refuse" && reservation.limit) oversize = overWholeBudget(demand, grants);
        return reservation;
      },
    };
    const { model } = await languageModel(project, route, modelBudget, asking.onBusy);
    const turn = await turnOf(model, asking).catch((error) => {
      throw oversize ?? endingOf(error, payer.effectiveGrants, "model_failed");
    });
    // Half an answer must not pass for a whole one.
    if (turn.flaw === "refused")
      throw new RunOver("model_failed", "the model's provider refused or filtered the answer");
    if (turn.flaw === "abandoned")
      throw new RunOver("model_failed", "the model's provider gave up on the answer");
    if (turn.calls.length > 0) return turn;
    if (turn.flaw === "cut") throw cut();
    if (turn.text.trim() === "") throw new RunOver("model_failed", "the model gave no answer");
    return turn;
  };
}

/** Asks the reviewer on a route. If it gives no verdict, throws the error that ends the run. */
export async function reviewed(
  route: string,
  { action, goal }: { action: CallRequest; goal: string },
  { effectiveGrants, modelBudget }: Omit<Payer, "spent">,
  signal: AbortSignal,
): Promise<"pass" | "stop"> {
  const [{ project, agent }] = effectiveGrants.policies;
  try {
    const { model } = await languageModel(project, route, modelBudget);
    return await review(model, { goal, purpose: agent.declaration.purpose, action }, signal);
  } catch (cause) {
    const over = endingOf(cause, effectiveGrants, "reviewer_failed");
    if (over instanceof RunOver) throw over;
    throw new RunOver("reviewer_failed", failureReason(cause, project.secrets), { cause });
  }
}

function endingOf(
  error: unknown,
  { grants, policies }: Payer["effectiveGrants"],
  ending: "model_failed" | "reviewer_failed",
): unknown {
  if (error instanceof ProviderFailure) {
    const who = ending === "model_failed" ? "the model" : "the reviewer";
    const { said } = error.trouble;
    if (ending === "model_failed" && isOverContext(error.trouble))
      return new TooLarge(
        ending,
        `the request is too large for the model. ${SEND_LESS}, or choose a larger model`,
        { said },
      );
    return new RunOver(ending, `${who} failed: ${error.message}`, { said });
  }
  if (!(error instanceof ModelRefused)) return error;
  const { limit, reason } = error.refusal;
  const { agent } = grants[0];
  if (limit?.caller !== undefined)
    return new RunOver(
      "spending_cap",
      capReason(reason, limit, policies[0].project.settings.gateway.currency),
    );
  return limit
    ? overLimit(limit, grants, reason)
    : new RunOver("paused", `the shield has paused ${agent}`, { agent });
}

/** Whether a provider refused a request for its size. Only OpenAI's APIs have a code for that. */
function isOverContext({ status, kind, said = "" }: Trouble): boolean {
  if (status === 413 || kind?.code === "context_length_exceeded") return true;
  return status === 400 && /prompt is too long|context (?:length|limit|size|window)/i.test(said);
}

/** The ending for a request that not even an unspent budget could cover, if this is one. */
function overWholeBudget(demand: Demand, grants: Grants): TooLarge | undefined {
  const decided = cover(demand, budgetLimits(grants, NOTHING_SPENT));
  if (decided.verdict === "allow") return undefined;
  const { measure } = decided.limit;
  if (measure !== "tokens" && measure !== "money") return undefined;
  const { agent } = tightestOf(grants, measure);
  const cause = `the request is too large for any run of ${agent}: ${decided.reason}, as each byte may be a token`;
  return new TooLarge(measure, `${cause}. ${SEND_LESS}, or raise the budget's ${measure}`, { agent });
}

/** Adds to a cap's refusal its currency, when it resets, and what to do. */
function capReason(
  reason: string,
  { name, caller, measure, resets_at = 0 }: Limit,
  currency: string,
): string {
  const resets = `${new Date(resets_at).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const raise = `mastbound gateway budget ${caller} --${name.replaceAll("_", "-")} AMOUNT`;
  const unit = measure === "money" ? ` (${currency})` : "";
  return `${reason}${unit}. It resets at ${resets}. Wait until then, or ask an admin to run \`${raise}\``;
}

function tightestOf(grants: Grants, measure: keyof Budget): Grant {
  return grants.reduce((least, grant) => (grant.budget[measure] <= least.budget[measure] ? grant : least));
}

function overLimit({ measure }: Limit, grants: Grants, reason: string): RunOver {
  if (measure === "requests") return new RunOver("spending_cap", reason);
  const { message, agent } = budgetSpent(tightestOf(grants, measure), measure);
  return new RunOver(measure, `${message}: ${reason}`, { agent });
}

/** The budget or cap that left a reply only `output` tokens. */
function cutBy({ effectiveGrants: { grants }, spent }: Payer, demand: Demand, output: number): RunOver {
  const limit = budgetLimits(grants, spent).find((one) => {
    const alone = cover(demand, [one]);
    return alone.verdict === "allow" && alone.output === output;
  });
  if (limit) return overLimit(limit, grants, "it cut the model's reply short");
  return new RunOver(
    "spending_cap",
    "a spending cap cut the model's reply short. `mastbound gateway budget` shows an admin which, and when it resets",
  );
}

function cutShort(): RunOver {
  return new RunOver("model_failed", "the model's reply was cut short at its route's default_output");
}
