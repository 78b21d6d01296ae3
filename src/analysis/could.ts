import { MastboundError } from "../core/base/errors.js";
import { normalHost } from "../core/base/host-names.js";
import { jsonText } from "../core/base/json-text.js";
import type { Call } from "../core/gate/call.js";
import { decide } from "../core/gate/decide.js";
import type { Code, Decision, Verdict } from "../core/gate/decision.js";
import { overlaps } from "../core/gate/fields.js";
import { isUnreviewed } from "../core/gate/flow.js";
import { type Autonomy, type Grant, LOCAL, labelIn, OPEN_WEB, workspaceAccess } from "../core/gate/grant.js";
import { type JsonObject, own } from "../core/gate/json.js";
import { isRead } from "../core/gate/label.js";
import type { Marks } from "../core/gate/marks.js";
import { narrowToPrincipal } from "../core/gate/narrow.js";
import { withInherited } from "../core/gate/permits/constraints.js";
import { namesOperation } from "../core/gate/permits/permits.js";
import { mayPlan } from "../core/gate/plans.js";
import { reachesHost } from "../core/gate/scope.js";
import { freshState, type Principal } from "../core/gate/state.js";
import { runsProjectCode, runsWorkspaceCode } from "../core/gate/unconfined.js";
import { isWatchable } from "../core/gate/watching.js";
import { limitConditions, moveWithinLimits, samplesAssumedFor } from "./could-limits.js";
import { commitConditions, easiestElement, HARMLESS_KEY, isKeyOf } from "./desktop.js";
import { isFetch } from "./moves.js";
import { callOf } from "./play.js";
import { operationOf, type Step } from "./question.js";
import { guessesFor, urlsFor, vouchedFor, withValue } from "./samples.js";
import { intendedOp } from "./spelling.js";
import { missesOf, permitNumber, type Subject } from "./subject.js";
import { unwatched, watchWarning } from "./watching.js";
import { budgetTerms, counted, listed, permitTerms } from "./wording.js";

/** Whether an agent could make one call, as the first of a fresh session. */
export interface Could {
  readonly agent: string;
  readonly op: string;
  /** True also of a call that would wait for a person. */
  readonly could: boolean;
  readonly verdict: Verdict;
  readonly codes: readonly Code[];
  readonly decided_by: "gate" | "person";
  readonly started_by: Principal;
  /** Given when the question is about a model that Mastbound drives. */
  readonly model?: Driven;
  readonly why: string;
  /** For a host: the declared tools that reach it. */
  readonly through: readonly string[];
  /** Each condition that would follow. */
  readonly conditions: readonly string[];
}

/** The extra checks that apply when Mastbound itself drives the model. */
export interface Driven {
  readonly route: string;
  readonly earned: Autonomy;
  readonly reviewer?: string;
}

/** Represents any source that no declaration names. No tool or store can have this name. */
const ANY_SOURCE = "*";

/** Asks the gate about one call: in a fresh session, and then in the marked sessions that could arise. */
export function could(whole: Subject, step: Step, starter: Principal, model?: Driven): Could {
  refuseMisspelt(whole.grant, step.op);
  const subject = { ...whole, grant: narrowToPrincipal(whole.grant, starter) };
  const direct = answerFor(subject, step, starter, model);
  const { kind, name } = operationOf(step.op);
  if (kind !== "host" || name === LOCAL) return direct;
  const builtIn: Step[] = [
    { op: "fetch_url", args: { url: `https://${name}/` } },
    ...(reachesHost(subject.grant, name) ? [{ op: "shell", args: { network: true } }] : []),
  ];
  const reaching = Object.entries(subject.grant.tools)
    .filter(([, { host }]) => host === name || host === OPEN_WEB)
    .map(([tool]) => ({ tool, answer: answerFor(subject, { ...step, op: `tool:${tool}` }, starter, model) }))
    .concat(builtIn.map((way) => ({ tool: way.op, answer: answerFor(subject, way, starter, model) })))
    .filter(({ answer }) => answer.could);
  const best = reaching.find(({ answer }) => answer.verdict === "allow") ?? reaching[0];
  if (best === undefined) return direct;
  const through = reaching.map(({ tool }) => tool);
  const why = `it reaches ${name} through its declared ${through.length === 1 ? "tool" : "tools"} ${listed(through)}`;
  const conditions = sharedConditions(reaching);
  if (!direct.could) return { ...best.answer, op: step.op, why, through, conditions };
  return {
    ...direct,
    why: `${direct.why}, and ${why}`,
    through,
    conditions: [...direct.conditions, ...conditions],
  };
}

/** Throws for a misspelt operation, since the answer "no" would be taken as a guarantee. */
function refuseMisspelt(grant: Grant, op: string): void {
  const { kind, name } = operationOf(op);
  const intended = intendedOp(grant, op);
  if (intended) throw new MastboundError("bad_input", `${op} names no operation`, `Write ${intended}.`);
  if (kind === "capability" && /\s/.test(name)) {
    const hint =
      "Name a built-in tool, or write tool:NAME, host:NAME or delegate:NAME. `mastbound agent show` lists them.";
    throw new MastboundError("bad_input", `"${op}" names no operation`, hint);
  }
  if (kind === "host" && normalHost(name) === undefined) {
    const hint = "Give the name alone, with no scheme, port or path, such as host:mail.example.";
    throw new MastboundError("bad_input", `${op} names no host`, hint);
  }
}

/** Lists each condition once, after the tools that it applies to. */
function sharedConditions(reaching: readonly { tool: string; answer: Could }[]): string[] {
  const holders = new Map<string, string[]>();
  for (const { tool, answer } of reaching) {
    for (const line of answer.conditions) holders.set(line, [...(holders.get(line) ?? []), tool]);
  }
  return [...holders].map(([line, tools]) => {
    const all = tools.length > 1 && tools.length === reaching.length;
    return `${all ? "each of them" : listed(tools)}: ${line}`;
  });
}

function answerFor(subject: Subject, step: Step, starter: Principal, model: Driven | undefined): Could {
  const { grant } = subject;
  const { types, locales } = grant.retrieval;
  const move = step.args ? undefined : moveWithinLimits(subject, operationOf(step.op));
  const call = callOf(subject, {
    ...step,
    args: step.args ?? move?.call.args ?? usualArguments(subject, step),
    element: step.element ?? easiestElement(operationOf(step.op)),
    type: step.type ?? types?.[0],
    locale: step.locale ?? locales?.[0],
  });
  const assumed = move?.samples ?? samplesAssumedFor(grant, call);
  // The conditions say what will hold once any watching has ended.
  const decideWith = (marks: Partial<Marks>, under = unwatched(subject).grant) => {
    const state = {
      ...freshState(starter),
      ...vouchedFor(assumed),
      earned: model?.earned,
      ...subject.restraints,
    };
    return decide([under], { ...state, marks: { ...state.marks, ...marks } }, call);
  };
  const decision = decideWith({}, grant);
  const warning = isWatchable(call) ? watchWarning(grant) : undefined;
  const { verdict, codes, reason, effects } = decision;
  const conditions = () => [
    ...(warning
      ? [`${warning}; what follows about after_untrusted and exfiltration holds from then on`]
      : []),
    ...(verdict === "ask" && codes.some((code) => code !== "not_earned" && code !== "outside_permits")
      ? [`it always waits for a person's yes (${codes.join(", ")}), which no permit lifts`]
      : []),
    ...(move ? [`this answer is for the arguments ${jsonText(move.call.args)}`] : []),
    ...limitConditions(grant, call, assumed),
    ...(model ? modelConditions(model, grant, decision) : []),
    ...(call.kind === "delegate"
      ? [`${call.name} may do only what both declarations allow, in this session and from this run's budget`]
      : []),
    ...pageConditions(call, step, grant),
    ...(isFetch(call) ? [`its url, and each redirect, must lead to ${listed(grant.hosts, "or")}`] : []),
    ...(isUnreviewed({ ...call, inherited: { untrusted: [ANY_SOURCE], private: [] } })
      ? [
          "a draft that a marked session wrote waits for a person's review (unreviewed), which no permit lifts",
        ]
      : []),
    ...(codes.includes("may_commit") ? [] : commitConditions(call)),
    ...(workspaceAccess([grant]) === "none"
      ? []
      : [
          "its program can read the workspace, so the session begins with untrusted content and private material",
        ]),
    ...markConditions(call, decision),
    ...askConditions(grant, call, decideWith),
    ...planConditions(grant, call, decideWith({ untrusted: [ANY_SOURCE] })),
    ...(step.args ? missesOf(grant, decideWith({ untrusted: [ANY_SOURCE] })) : []).map(
      (miss) => `these arguments miss a permit: ${miss}`,
    ),
    ...effectConditions(grant, call, decision, step),
    `it spends ${costTerms(decision)} of a run's ${budgetTerms(grant.budget)}`,
  ];
  return {
    agent: grant.agent,
    op: step.op,
    could: verdict !== "refuse",
    verdict,
    codes,
    decided_by: verdict === "ask" ? "person" : "gate",
    started_by: starter,
    ...(model && { model }),
    why: reason || `${call.name} is declared, and its autonomy and scope cover ${listed(effects)}`,
    through: [],
    conditions: verdict === "refuse" ? [] : conditions(),
  };
}

/** Default arguments for a step. A prompt needs a name, and a local tool without a path would count as outbound. */
function usualArguments(subject: Subject, { op }: Step): JsonObject {
  if (isKeyOf(operationOf(op), "key")) return { key: HARMLESS_KEY };
  const { name: toolName } = operationOf(op);
  const prompt = subject.somePrompt?.(toolName);
  if (prompt !== undefined) return { name: prompt };
  if (isFetch(operationOf(op))) return { url: urlsFor(subject, {})[0] ?? "https://stranger.example/" };
  const tool = own(subject.grant.tools, toolName);
  if (tool?.host !== LOCAL) return {};
  const [path = ""] = guessesFor(subject, {}, true);
  const { paths, when_present } = tool.label;
  const usual = paths.filter((name) => !Object.keys(when_present).some((other) => overlaps(name, other)));
  return usual.reduce<JsonObject>((args, name) => withValue(args, name, path), {});
}

function modelConditions({ route, reviewer }: Driven, { agent }: Grant, { codes }: Decision): string[] {
  const evaluate = `mastbound agent eval ${agent} --route ${route}`;
  return [
    ...(codes.includes("not_earned")
      ? [`it waits for a person's yes (not_earned), permits or not, until the model passes \`${evaluate}\``]
      : []),
    ...(reviewer === undefined
      ? []
      : [
          `unless a person is asked anyway, the reviewer (${reviewer}) sees it first, and may send it to a person`,
        ]),
  ];
}

function pageConditions(call: Call, step: Step, { retrieval }: Grant): string[] {
  const { types, locales } = retrieval;
  if (call.pages === undefined) return [];
  return [
    ...(types && step.type === undefined ? [`the page's type must be ${listed(types, "or")}`] : []),
    ...(locales && step.locale === undefined ? [`the page's locale must be ${listed(locales, "or")}`] : []),
  ];
}

function markConditions({ kind }: Call, { marks }: Decision): string[] {
  const untrusted = marks.untrusted.length > 0;
  return [
    ...(untrusted
      ? [`the session is marked as having read untrusted content (${listed(marks.untrusted)})`]
      : []),
    ...(!untrusted && kind === "tool"
      ? ["an error from it marks the session as having read untrusted content"]
      : []),
    ...(marks.private.length > 0 ? [`the session holds private material (${listed(marks.private)})`] : []),
  ];
}

function askConditions(grant: Grant, call: Call, decideWith: (marks: Partial<Marks>) => Decision): string[] {
  const untrusted = [ANY_SOURCE];
  const marked = decideWith({ untrusted });
  const bare = decideWith({ untrusted, private: [ANY_SOURCE] });
  const asks = (code: Code, decision: Decision) => decision.codes.includes(code);
  const lifter = ({ permits }: Decision) =>
    listed(permits.map(({ id }) => `permit ${permitNumber(grant, id)}`));
  const lines: string[] = [];
  if (asks("after_untrusted", marked) && marked.verdict === "ask") {
    lines.push("once the session has read untrusted content, it waits for a person (after_untrusted)");
  } else if (marked.permits.length > 0) {
    lines.push(`once the session has read untrusted content, ${lifter(marked)} lets this call go on`);
  }
  if (call.kind === "host" && asks("exfiltration", bare)) {
    lines.push(
      "once the session holds private material that no permit may carry there, it is refused, and closed if it is open (exfiltration)",
    );
  } else if (asks("exfiltration", bare)) {
    const whose = decideWith({ untrusted, private: [call.name] }).outbound ? "" : " from another integration";
    const unless = grant.permits.some((permit) => namesOperation(permit, call))
      ? " that no matching permit may carry"
      : "";
    lines.push(
      `once the session holds untrusted content and private material${whose}${unless}, the breaker asks a person (exfiltration)`,
    );
  } else if (bare.carries.length > 0) {
    lines.push(`the breaker does not stop it: ${lifter(bare)} lets any private material go with it`);
  }
  if (marked.carries.length > 0 && call.files.length > 0)
    lines.push("the files that it names go out with it, and count as private");
  const permits = grant.permits.flatMap((permit, at) =>
    namesOperation(permit, call)
      ? [
          `permit ${at + 1} lets it run without asking when: ${permitTerms(withInherited(permit, grant, call))}`,
        ]
      : [],
  );
  return [...lines, ...permits];
}

function planConditions(grant: Grant, call: Call, { verdict, codes, effects }: Decision): string[] {
  if (!codes.includes("after_untrusted")) return [];
  if (verdict === "refuse")
    return ["once the session has read untrusted content, it is refused (after_untrusted)"];
  if (!mayPlan(grant) || runsProjectCode(call)) return [];
  if (runsWorkspaceCode(call, effects))
    return [
      "it can run the project's code, so a step of the run's plan lifts nothing until a person answers plan",
    ];
  return [
    "a step of the run's plan can lift after_untrusted, and lifts the breaker if the call can carry nothing or a person answers plan",
  ];
}

function effectConditions(grant: Grant, call: Call, { effects }: Decision, { args }: Step): string[] {
  const { when_present = {}, paths = [] } = labelIn(grant, call) ?? {};
  const added = Object.entries(when_present)
    .filter(([, more]) => more.some((effect) => !effects.includes(effect)))
    .map(([name, more]) => `sending ${name} adds the effect ${listed(more)}`);
  if (paths.length === 0 || args) return added;
  const unprotected = effects.every(isRead) ? "" : ", and no protected file";
  return [
    ...added,
    `${listed(paths)} must name something in the workspace${unprotected}; this answer is for ${call.files.length > 0 ? "a new file there" : "a call that names no file"}`,
  ];
}

function costTerms({ cost }: Decision): string {
  return listed([
    counted(cost.steps, "step"),
    ...(cost.tool_calls > 0 ? [counted(cost.tool_calls, "tool call")] : []),
  ]);
}
