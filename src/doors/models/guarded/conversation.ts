// Finds the session and the run that a request to the model door belongs to, and notes each reply for the next.
import type { Policy } from "../../../config/policy.js";
import { MastboundError } from "../../../core/base/errors.js";
import type { Ticket } from "../../../core/call/admission.js";
import type { Run, Session } from "../../../core/chain/rows.js";
import { idOf } from "../../../core/gate/access.js";
import { marksOfMessages } from "../../../core/gate/history.js";
import type { Json, JsonObject } from "../../../core/gate/json.js";
import { addMarks, type Marks, NO_MARKS } from "../../../core/gate/marks.js";
import type { Principal } from "../../../core/gate/state.js";
import { hear } from "../../../core/sessions/runs.js";
import { nextRun, ownerOf, startSession } from "../../../core/sessions/sessions.js";
import { planRun } from "../../../host/planner.js";
import { countStart } from "../../../host/quotas.js";
import type { Service } from "../../../host/service.js";
import type { Given, ModelDoorStore, Trace } from "../../../store/model-door.js";
import type { Item } from "./format.js";
import { argumentsDigest, callKey, digest, type History, historyOf, spentKey } from "./history.js";
import { type Results, reportResults } from "./results.js";
import { carriedOver, leaveTraces, raiseUses } from "./traces.js";

/** Who makes a request. `scope` is a digest of all of it: only within one can a history be recognised. */
export interface DoorCaller {
  readonly starter: Principal;
  readonly policy: Policy;
  readonly facts: JsonObject | undefined;
  readonly scope: string;
  /** Whether the caller gave its conversation a name. */
  readonly isNamed: boolean;
}

/** A request's place in its conversation. */
export interface Conversation extends Pick<Results, "fenced"> {
  readonly run: Run;
  /** The session's marks, with all of the request's. */
  readonly marks: Marks;
  /**
   * Stores the reply that is about to be sent. `unique` is whether it holds an id that no other reply can, and
   * `forms` are those in which a call's arguments may come back.
   */
  remember(
    reply: readonly Item[],
    calls: readonly { id: string; ticket: Ticket; forms: readonly Json[] }[],
    unique: boolean,
  ): Promise<void>;
  /** Notes that the request was refused as over budget, so that the user's next message starts a run. */
  rememberSpent(): Promise<void>;
}

/** Records a request's new results and marks, and returns its run. A new message of the user's starts one. */
export async function joinConversation(
  service: Service,
  caller: DoorCaller,
  items: readonly Item[],
  offersTools: boolean,
): Promise<Conversation> {
  const { ledger } = service;
  const { starter, policy, scope } = caller;
  const history = historyOf(scope, items);
  const known = await givenIn(history, ledger.modelDoor);
  const results = await reportResults(history, known, ledger.modelDoor, ({ run, session }) =>
    service.guardFor(policy.agent.grant.agent, { starter, run: { id: run, session }, runsFunctions: true }),
  );

  const anchor = anchorIn(history, known);
  const traced = { ...caller, items };
  // Another session may have gone on with the conversation since its anchor, or beside it under the same name.
  const isAlone = !caller.isNamed && anchor !== undefined && isOfLastReply(anchor, history);
  const traces = isAlone ? undefined : await carriedOver(ledger.modelDoor, traced);
  const carried = anchor ? undefined : traces;
  const session = await sessionFrom(service, caller, anchor, carried);
  if (traces) await raiseUses(ledger, session, traces);
  const typed = starter.credential?.typed === true;
  let marks = addMarks(
    addMarks(session.memory.marks, carried?.marks ?? NO_MARKS),
    marksOfMessages({ typed, unseen: results.unseen || isUnseen(history, known) }),
  );
  // A history can be put together from several sessions, and brings what each one's replies and calls had read.
  for (const { detail } of known.values()) marks = addMarks(marks, detail.marks ?? NO_MARKS);
  const others = new Set(
    [...known.values()].filter(({ detail }) => detail.seq !== undefined).map((call) => call.session),
  );
  for (const id of others)
    if (id !== session.id) marks = addMarks(marks, (await ledger.session(id))?.memory.marks ?? marks);
  if (marks !== session.memory.marks)
    await ledger.inSession(session.id, (transaction) => hear(transaction, marks, Date.now()));

  const run = await runIn(service, caller, session, history, known, carried?.spent);
  const place = { session: session.id, run: run.id };
  const remember: Conversation["remember"] = async (reply, calls, unique) => {
    const given = reply.length > 0 ? historyOf(scope, [...items, ...reply]).replies.at(-1) : undefined;
    const keys = given ? [given.key, given.text ?? [], given.reasoning].flat() : [];
    const detail = { system: history.system, unique, marks };
    const [{ memory } = session, { tally } = run] = [
      await ledger.session(session.id),
      await ledger.run(run.id),
    ];
    const spent = { steps: tally.steps, tool_calls: tally.tool_calls };
    await leaveTraces(ledger.modelDoor, traced, reply, place, {
      uses: memory.uses,
      // With those of the reply's calls, whose results a summary may hold before the door has seen them.
      marks: addMarks(marks, memory.marks),
      spent,
      isAside: anchor === undefined && !offersTools,
    });
    await ledger.modelDoor.add([
      ...keys.map((key) => ({ ...place, key, detail })),
      ...calls.map(({ id, ticket: { run, seq }, forms }) => ({
        ...place,
        run,
        key: callKey(scope, id),
        detail: { seq, args: forms.map(argumentsDigest) },
      })),
    ]);
  };
  const rememberSpent = () =>
    ledger.modelDoor.add([
      { ...place, key: spentKey(scope, run.id), detail: { latest: digest(history.latest) } },
    ]);
  return { run, marks, fenced: results.fenced, remember, rememberSpent };
}

/**
 * Finds the replies, reasoning and calls of a history that the door gave. A reply whose history was changed is looked up
 * by its text, which brings its marks. Anyone could have the model say the same, so it counts as that very reply only
 * if it names an approval.
 */
async function givenIn({ replies, results }: History, store: ModelDoorStore): Promise<Map<string, Given>> {
  const known = await store.find([
    ...replies.flatMap(({ key, calls, reasoning }) => [key, ...calls.map((call) => call.key), ...reasoning]),
    ...results.map(({ key }) => key),
  ]);
  const changed = replies.filter(({ key }) => !known.has(key));
  const texts = await store.find(changed.flatMap(({ text }) => text ?? []));
  for (const { key, calls, text = "" } of changed) {
    const given = texts.get(text);
    if (given) known.set(given.detail.unique && calls.length === 0 ? key : text, given);
  }
  return known;
}

/**
 * Finds the latest reply or call in a history that says which session it is. A call's id does so even in a history that
 * was trimmed or edited. A history of text alone does so only if no other conversation has read the same.
 */
function anchorIn(
  { replies, results, system }: History,
  known: ReadonlyMap<string, Given>,
): Given | undefined {
  const isUnique = [...known.values()].some(({ detail }) => detail.unique || detail.seq !== undefined);
  for (const { key, calls } of replies.toReversed()) {
    const reply = known.get(key);
    if (reply && !reply.shared && (isUnique || reply.detail.system === system)) return reply;
    if (reply && !isUnique) return undefined;
    const call = calls.map((each) => known.get(each.key)).find(Boolean);
    if (call) return call;
  }
  return results.map(({ key }) => known.get(key)).findLast(Boolean);
}

function isOfLastReply({ key }: Given, { replies }: History): boolean {
  const last = replies.at(-1);
  return last !== undefined && [last, ...last.calls].some((each) => each.key === key);
}

/** Whether a history holds a reply, reasoning or arguments that the door did not give, or a message that is not text. */
function isUnseen({ replies, holdsOther }: History, known: ReadonlyMap<string, Given>): boolean {
  return (
    holdsOther ||
    replies.some(
      ({ key, reasoning, calls }) =>
        [key, ...reasoning].some((each) => !known.has(each)) ||
        calls.some((call) => !known.get(call.key)?.detail.args?.includes(call.args)),
    )
  );
}

async function sessionFrom(
  { ledger }: Service,
  { starter, policy }: DoorCaller,
  anchor: Given | undefined,
  { uses }: Pick<Trace, "uses"> = { uses: {} },
): Promise<Session> {
  const known = anchor && (await ledger.session(anchor.session));
  if (known?.closed_at === null) return known;
  await countStart(ledger, policy, idOf(starter), Date.now());
  // If a person closed the session but the conversation continues, the new session keeps the old one's marks.
  const from = known ?? { memory: { marks: NO_MARKS, session: [], uses } };
  return startSession(ledger, ownerOf(policy, idOf(starter)), Date.now(), from);
}

/**
 * Whether a history starts another run while one is open. Only a user's message does, and only the first that follows a
 * reply without calls: a branch shares the run, and frameworks add messages of their own to results. Once a request was
 * refused as over budget, any other message does, or the conversation could never go on.
 */
async function startsRun(
  store: ModelDoorStore,
  { replies, latest }: History,
  known: ReadonlyMap<string, Given>,
  spent: string,
): Promise<boolean> {
  if (latest.length === 0) return false;
  const last = replies.at(-1);
  const given = last && known.get(last.key);
  if (!last?.calls.length && (given === undefined || (await store.continue(given.key)))) return true;
  const refused = (await store.find([spent])).get(spent);
  return refused !== undefined && refused.detail.latest !== digest(latest);
}

async function runIn(
  service: Service,
  { starter, policy, facts, scope }: DoorCaller,
  session: Session,
  history: History,
  known: ReadonlyMap<string, Given>,
  spent: Trace["spent"] | undefined,
): Promise<Run> {
  const { ledger, log } = service;
  const current = session.run === null ? undefined : await ledger.run(session.run);
  const { latest } = history;
  if (current?.ended_at === null) {
    if (!(await startsRun(ledger.modelDoor, history, known, spentKey(scope, current.id)))) return current;
  } else if (current && latest.length === 0) {
    throw new MastboundError(
      "bad_input",
      `the run ${current.id} has ended`,
      "A new user message starts another.",
    );
  }
  const goal =
    latest.length > 0 ? { text: latest.join("\n"), typed: starter.credential?.typed === true } : undefined;
  await countStart(ledger, policy, session.owner, Date.now());
  const run = await nextRun(ledger, session.id, policy, { starter, goal, facts, spent }, Date.now());
  const { agent, planner } = policy.agent.grant;
  if (planner === undefined) return run;
  await planRun(planner, run, run.terms.goal, {
    ledger,
    log,
    guard: () => service.guardFor(agent, { starter, run, runsFunctions: true }),
  });
  return (await ledger.run(run.id)) ?? run;
}
