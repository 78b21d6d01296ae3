// Step 1: everything that is looked up before the session is locked.

import { canonical, sha256 } from "../base/digest.js";
import type { Change, SealedDocument } from "../base/documents.js";
import { MastboundError } from "../base/errors.js";
import { MESSAGE_BYTES, NESTING_LEVELS, nestsDeeperThan, tooDeep, tooLarge } from "../base/limits.js";
import { Outage } from "../base/outage.js";
import type { Agents } from "../call/delegation.js";
import type { CallRequest } from "../call/request.js";
import { recordedNames } from "../chain/entries.js";
import type { Secrets } from "../chain/redaction.js";
import { marksOfFiles } from "../files/file-marks.js";
import { leavingMarks } from "../files/writing.js";
import type { Call, LocalFile } from "../gate/call.js";
import { isCapability } from "../gate/capabilities.js";
import { extended } from "../gate/extended.js";
import { AUTONOMIES, type Autonomy, type Grant, type Grants, labelIn } from "../gate/grant.js";
import type { JsonObject } from "../gate/json.js";
import { addMarks, NO_MARKS } from "../gate/marks.js";
import { type ArgumentRule, argumentRules } from "../gate/permits/constraints.js";
import type { Ledger } from "../ledger.js";
import type { Policy } from "../ports.js";
import {
  type ActOptions,
  type BuiltIns,
  type Outcome,
  type Prepared,
  type Toolbox,
  textOutcome,
  type Writer,
} from "../ports.js";
import type { Driver, EffectiveGrants } from "../sessions/session-binding.js";
import { placesWritten } from "./also-written.js";
import type { ClientFolders } from "./outside.js";
import { placesOf } from "./places.js";
import { readingsOf } from "./readings.js";
import { filesInUse, pinnedDefinition, resolveCall, toolLocationIn } from "./resolve.js";
import { homeOf, isAsPinned } from "./tools.js";

/** The dependencies needed to resolve a call. */
export interface ResolverPorts<P extends Policy = Policy> {
  readonly ledger: Ledger;
  /** Without it, no integration's tool can be called. */
  readonly toolbox?: Toolbox<P>;
  /** Without it, no built-in operation can be called. */
  readonly builtIns?: BuiltIns<P>;
  /** Without it, no work can be handed to a delegate. */
  readonly agents?: Agents<P>;
  /** The state folder, which no tool may touch. */
  readonly home: string;
  /** Given by the hooks. */
  readonly clientFolders?: ClientFolders;
  readonly clock: () => number;
}

/** A resolved call, with everything needed to decide it. */
export interface Attempt {
  readonly policy: Policy;
  readonly effectiveGrants: EffectiveGrants;
  readonly grants: Grants;
  readonly call: Call;
  /** The call's readings, for further rules too: those of the run's answers are known only once its session is locked. */
  readonly readingsFor: (rules: readonly ArgumentRule[]) => Call["readings"];
  /** The digest of the arguments, and the length of their JSON. */
  readonly digest: string;
  readonly size: number;
  readonly definition?: JsonObject;
  /** The versions of its files. They are read only when an approval is involved, since that reads them whole. */
  readonly documents?: readonly SealedDocument[];
  readonly change?: Change;
  /** The files that a built-in operation reads. */
  readonly reads?: readonly string[];
  /** Why it cannot be done, whatever the gate says. */
  readonly fault?: string;
  /** The least autonomy that the model has earned, as the acting agent or as one of its supervisors. */
  readonly earned?: Autonomy;
  /** The route of the model, if Mastbound drives it. */
  readonly route?: string;
  /** Whether the reviewer must still see it, if the gate allows it. */
  readonly awaitsReview?: boolean;
  /** What the delegate that it names is granted. */
  readonly delegate?: Grant;
  /** Left out for a function or a delegate, which its caller runs. */
  readonly act?: (args: JsonObject, options: ActOptions, writer: Writer) => Promise<Outcome>;
}

/** Resolves a request. No server is started, and no store is opened, for an operation that is not granted. */
export async function attemptOf<P extends Policy>(
  request: CallRequest,
  effectiveGrants: EffectiveGrants<P>,
  ports: ResolverPorts<P>,
  driver: Driver<P> | undefined,
): Promise<Attempt> {
  const { grants, policies } = effectiveGrants;
  const [policy] = policies;
  const sent = argumentText(request);
  const location = toolLocationIn(policy, request, ports.home);
  const call = resolveCall(request, grants, {
    ...location,
    disk: extended(location.disk, { clientFolders: ports.clientFolders }),
  });
  // Web addresses are sealed as parsed, so that the approval's own copy of the call has the same digest.
  const text = call.args === request.args ? sent : argumentText(call);
  const definition = pinnedDefinition(policy, request);
  const unheld: Attempt = {
    policy,
    effectiveGrants,
    grants,
    call,
    readingsFor: (rules) =>
      readingsOf(
        call,
        [...argumentRules(grants), ...rules],
        location.disk.base,
        placesWritten(call.files, placesOf),
        labelIn(grants[0], call)?.urls,
      ),
    definition,
    digest: sha256(text),
    size: text.length,
    ...(driver && {
      route: driver.route,
      earned: await earnedBy(driver, policies),
      awaitsReview: driver.review !== undefined,
    }),
  };
  if (!grants.every((grant) => labelIn(grant, request))) return unheld;

  if (request.kind === "delegate") {
    const delegate = ports.agents?.(request.name).policy().agent.grant;
    return {
      ...unheld,
      delegate,
      fault: delegate ? undefined : "work is handed down only in a run that Mastbound drives",
    };
  }

  if (request.kind === "capability" && isCapability(request.name)) {
    if (ports.builtIns === undefined) return { ...unheld, fault: "this door runs no built-in operation" };
    const prepared = await ports.builtIns(request.name, call.args, {
      ...effectiveGrants,
      policy,
      home: ports.home,
      now: ports.clock(),
      fileMarks: ports.ledger.fileMarks,
      inUse: () => filesInUse(policy),
    });
    const { facts, reads = [], writes, documents, change, fault } = prepared;
    const kept = await marksOfFiles(ports.ledger.fileMarks, [{ places: reads }]);
    const inherited = addMarks(facts.inherited ?? NO_MARKS, kept);
    const act: Attempt["act"] = (_, options, writer) => {
      const acted = () => outcomeOf(prepared, writer, options, policy.project.secrets);
      return writes
        ? leavingMarks({ ...ports, ...writes, ...options, session: effectiveGrants.session, writer }, acted)
        : acted();
    };
    return { ...unheld, call: { ...call, ...facts, inherited }, documents, change, reads, fault, act };
  }

  const home = definition && homeOf(policy.project, request.name);
  if (home && ports.toolbox === undefined) return { ...unheld, fault: "this door calls no integration" };
  const tool =
    home && (await ports.toolbox?.reach(policy.project, home.integration, home.name, request.args));
  const inherited = await marksOfFiles(ports.ledger.fileMarks, call.files);
  if (tool === undefined) return { ...unheld, call: extended(call, { inherited }) };
  // A server could load what it writes itself, before its pin is checked again.
  const files = call.files.map(
    (file): LocalFile =>
      file.places.some((place) => tool.loads?.(place)) ? { settings: "settings", ...file } : file,
  );
  const unpinned = !isAsPinned(tool.definition, definition);
  return extended(unheld, { call: extended(call, { files, inherited, unpinned }), act: tool.act });
}

async function earnedBy<P extends Policy>(driver: Driver<P>, policies: readonly P[]): Promise<Autonomy> {
  const levels = await Promise.all(policies.map(driver.earned));
  return AUTONOMIES.find((level) => levels.includes(level)) ?? "propose";
}

async function outcomeOf(
  prepared: Prepared,
  writer: Writer,
  options: ActOptions,
  secrets: Secrets,
): Promise<Outcome> {
  try {
    const done = await prepared.act(writer, options);
    if (typeof done === "string") return textOutcome(done);
    return done.kind === "result" && done.read ? { ...done, read: recordedNames(done.read, secrets) } : done;
  } catch (error) {
    if (error instanceof Outage) return { kind: "lost", reason: error.message };
    if (error instanceof MastboundError)
      return {
        kind: "lost",
        reason: error.code === "no_sandbox" ? `${error.message}. ${error.hint}` : error.message,
        undone: true,
      };
    return { kind: "lost", reason: "its store could not be used" };
  }
}

/** The arguments as RFC 8785 JSON, unless they are past a limit or cannot be sealed. */
function argumentText({ args }: CallRequest): string {
  if (nestsDeeperThan(args, NESTING_LEVELS)) throw tooDeep("the call");
  let text: string;
  try {
    text = canonical(args);
  } catch (cause) {
    const message = "the call holds half of a Unicode character, or a number out of range";
    throw new MastboundError("bad_input", message, "Send well-formed text and finite numbers.", { cause });
  }
  if (text.length > MESSAGE_BYTES) throw tooLarge("the call", MESSAGE_BYTES);
  return text;
}
