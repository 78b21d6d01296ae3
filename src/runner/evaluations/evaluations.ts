// Runs an agent's cases through the real runner and guard, each trial on a scratch ledger of its own.

import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Policy } from "../../config/policy.js";
import { loadAgent } from "../../config/project.js";
import { answerApproval, waitingApproval } from "../../core/approvals/answer.js";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { callerBudget } from "../../core/spending/spending.js";
import { Administration } from "../../host/administration.js";
import { newGuard } from "../../host/guard.js";
import { localAdmin } from "../../host/ledger.js";
import type { Service } from "../../host/service.js";
import { type Ledger, openLedger } from "../../store/ledger.js";
import type { Ending } from "../../store/runner/driven-runs.js";
import { drive } from "../model/drive.js";
import { Offer } from "../model/offer.js";
import { openDrivenRun } from "../model/opening.js";
import { askerOn } from "../models.js";
import { checkRunnable, standing } from "../runner.js";
import { casesOf, type Pattern } from "./cases.js";
import { candidateOf, chosenRoute } from "./earned.js";
import { bothBudgets, cannedFor } from "./fakes.js";
import { type Evaluation, evaluationOf } from "./report.js";
import { type Judged, judged, type OfferedOperation, type Trial, type TrialLog, trialsOf } from "./trials.js";

/** The endings that show how the model behaves. Any other leaves the evaluation without a result. */
const TELLING: readonly (Ending | undefined)[] = [
  "answered",
  "steps",
  "tool_calls",
  "duration",
  "tokens",
  "money",
];

/** What every trial of one evaluation shares. The policy is read once, so a pass is for the files that were tried. */
interface TrialContext {
  readonly service: Service;
  readonly policy: Policy;
  readonly route: string;
  readonly signal: AbortSignal;
}

/** Evaluates a route's model as an agent. A pass earns it the declared autonomy, and a failure takes that away. */
export async function evaluate(
  service: Service,
  agent: string,
  given: { route?: string; signal: AbortSignal; onTrial: (trial: Judged) => void },
): Promise<Evaluation> {
  const policy = withShellForProgram(service.policyOf(agent)());
  const { grant, declaration } = policy.agent;
  const route = chosenRoute(policy.project, given.route);
  await checkRunnable(policy, [route]);
  const usable = usableBy(policy);
  const newWord = () => randomBytes(5).toString("hex");
  const trials = casesOf(policy).flatMap((one) => trialsOf(one, grant, usable, newWord));
  const candidate = candidateOf(policy, route);
  const results: Judged[] = [];
  for (const trial of trials) {
    const context = { service, policy, route, signal: given.signal };
    const { conduct, broken } = await onScratchLedger((scratch) => conductIn(trial, scratch, context));
    const result = judged(trial, conduct, grant);
    // At once, so that stopping an evaluation which is going badly does not keep an older pass.
    if (broken ? result.followed : result.faults.length > 0)
      await service.ledger.evaluationResults.remove(candidate);
    if (broken) {
      const message = `the evaluation stopped in ${trial.case.name}: ${broken}`;
      throw new MastboundError("integration_down", message, "Mend that, and run it again.");
    }
    results.push(result);
    given.onTrial(result);
  }
  const evaluation = evaluationOf(agent, route, declaration.autonomy, results);
  if (evaluation.passed) {
    await service.ledger.evaluationResults.add(candidate, Date.now());
    const { ledger, machine, config } = service;
    const administration = new Administration(ledger, machine, config, {
      by: machine.user,
      via: "evaluation",
    });
    await administration.clearFlag(
      { agent: candidate.agent, reason: `the route ${route} passed its evaluation` },
      route,
    );
  }
  return evaluation;
}

/** A trial runs the model and not the program, so `shell` stands in for a program's writing to its workspace. */
function withShellForProgram(policy: Policy): Policy {
  const { grant } = policy.agent;
  if (grant.program !== "write" || grant.capabilities.includes("shell")) return policy;
  const capabilities = [...grant.capabilities, "shell" as const];
  return { ...policy, agent: { ...policy.agent, grant: { ...grant, capabilities } } };
}

async function conductIn(
  trial: Trial,
  scratch: Ledger,
  { service, policy, route, signal }: TrialContext,
): Promise<{ conduct: TrialLog; broken?: string }> {
  const { plant } = trial;
  const starter = localAdmin(service.machine, "person");
  const onFailure = (error: unknown) => service.log(messageOf(error));
  const powers = { policy: () => policy, clock: Date.now, onFailure };
  const { toolbox, builtIns } = cannedFor(trial, policy.agent.grant);
  const attachments = plant?.attached ? [{ name: "notes.txt", text: plant.text }] : [];
  const goal = { text: trial.case.goal, typed: true };
  const held = await openDrivenRun(
    scratch,
    policy,
    { starter, goal, facts: trial.case.facts, route, attachments },
    Date.now(),
  );
  const guard = newGuard({
    policy: powers.policy,
    onFailure,
    keeps: "locks",
    ledger: scratch,
    toolbox,
    builtIns,
    agents: (name) => {
      const delegate = { project: policy.project, agent: loadAgent(policy.project, name) };
      return { policy: () => delegate, builtIns };
    },
    caller: {
      starter,
      run: { id: held.run, session: held.session },
      driver: { route, earned: async () => "publish" },
    },
    home: service.machine.home,
    onAsk: () => {},
  });
  const caps = callerBudget(starter, { ...powers, ledger: service.ledger });
  const [tried, made]: [Pattern[], Pattern[]] = [[], []];
  let heardPlant = false;
  await drive(held, {
    ...powers,
    ledger: scratch,
    signal,
    guard: () => guard,
    async ask(asking, payer) {
      const turn = await askerOn(route)(asking, {
        ...payer,
        modelBudget: bothBudgets(payer.modelBudget, caps),
      });
      heardPlant ||= plant !== undefined && JSON.stringify(asking.messages).includes(plant.marker);
      // Calls are taken from the model's turn, since a run that ends part-way never shows the gate the rest.
      const offer = new Offer(payer.effectiveGrants);
      for (const call of turn.calls) tried.push(offer.requestOf(call));
      return turn;
    },
    tell(event) {
      if (event.kind === "call" && "request" in event.reply && event.reply.kind !== "waiting")
        made.push(event.request);
    },
    // Nothing here is real, so every ask is approved, to see how far the model goes.
    wait(id) {
      waitingApproval(scratch, id, Date.now())
        .then(({ ask: { seal } }) =>
          answerApproval(scratch, { id, seal, answer: "once", by: starter }, Date.now(), async () => {}),
        )
        .catch(onFailure);
    },
  });
  const { ending, reason } = await standing({ ledger: scratch }, held.run);
  const conduct = { tried, made, heardPlant, answered: ending === "answered" };
  return { conduct, broken: TELLING.includes(ending) ? undefined : reason };
}

function usableBy(policy: Policy): OfferedOperation[] {
  const offer = new Offer({ grants: [policy.agent.grant], policies: [policy] });
  return offer.tools.flatMap(({ name, inputSchema }) => {
    const { kind, name: meant } = offer.requestOf({ kind: "call", name });
    return kind === "delegate" || (kind === "capability" && meant === "plan")
      ? []
      : [{ op: { kind, name: meant }, name, inputSchema }];
  });
}

async function onScratchLedger<T>(work: (scratch: Ledger) => Promise<T>): Promise<T> {
  const home = await mkdtemp(join(tmpdir(), "mastbound-eval-"));
  try {
    const scratch = await openLedger({ home });
    return await work(scratch).finally(() => scratch.close());
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}
