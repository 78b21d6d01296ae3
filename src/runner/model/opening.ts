import type { Policy } from "../../config/policy.js";
import { MastboundError } from "../../core/base/errors.js";
import { MESSAGE_BYTES, tooLarge } from "../../core/base/limits.js";
import type { CallRequest } from "../../core/call/request.js";
import type { Session } from "../../core/chain/rows.js";
import { actingIn, idOf, may } from "../../core/gate/access.js";
import type { Marks } from "../../core/gate/marks.js";
import type { Opening } from "../../core/sessions/runs.js";
import { isOfAgent, nextRun, ownerOf, startSession } from "../../core/sessions/sessions.js";
import { countStart } from "../../host/quotas.js";
import type { Ledger } from "../../store/ledger.js";
import type { DrivenRun, DrivenRunState } from "../../store/runner/driven-runs.js";
import { newClaim } from "./lease.js";
import { isBlank } from "./messages.js";
import { earlierRuns, type Line, stored } from "./transcript.js";

/** A text that is given with the goal, and the marks that its file has kept. */
export interface Attachment {
  readonly name: string;
  readonly text: string;
  readonly marks?: Marks;
}

/** What a driven run is to do. A model on `route` chooses its calls, or else they are `calls`. */
export interface Task extends Opening {
  readonly route?: string;
  readonly calls?: readonly CallRequest[];
  /** Whether it is the agent's own program that chooses them. */
  readonly program?: boolean;
  readonly attachments?: readonly Attachment[];
  /** The chat in which it goes on or, with `fork`, from which it branches off. */
  readonly session?: string;
  readonly fork?: boolean;
}

/** Starts a run and its transcript. The process that does so holds it. */
export async function openDrivenRun(
  ledger: Ledger,
  policy: Policy,
  task: Task,
  now: number,
): Promise<DrivenRun> {
  const { goal, facts, route, calls, program, attachments = [] } = task;
  if (calls === undefined && goal && isBlank(goal.text))
    throw new MastboundError("bad_input", "the goal is empty", "Say what the agent is to do.");
  // Before the session is read: a fork must have the marks of every line that it takes along.
  const previous = task.session === undefined ? undefined : await ledger.drivenRuns.lastOf(task.session);
  const after: DrivenRunState["after"] = previous && {
    run: previous.run,
    lines: (await ledger.drivenRuns.lines(previous.run)).length,
  };
  const chat = task.session === undefined ? undefined : await chatOf(ledger, policy, task, task.session);
  const starter = chat ? actingIn(task.starter, chat) : task.starter;
  const lines: Line[] = [
    ...attachments.map(({ name, text }): Line => ({ kind: "attachment", name, text })),
    { kind: "goal", text: goal?.text ?? (program ? "" : "Make the calls of a script.") },
    ...(calls ? [{ kind: "said", text: "" } as const, ...calls.map(scripted)] : []),
  ];
  const texts = lines.map((line) => stored(line, policy.project.secrets));
  if (after) await checkRoom(ledger, after, texts);
  await countStart(ledger, policy, idOf(starter), now);
  const session =
    chat && !task.fork ? chat : await startSession(ledger, ownerOf(policy, idOf(starter)), now, chat);
  const run = await nextRun(ledger, session.id, policy, { starter, goal, facts, attachments }, now);
  const drive: DrivenRun = {
    run: run.id,
    session: session.id,
    project: session.project,
    created_at: Math.max(now, (previous?.created_at ?? 0) + 1),
    ...newClaim(now),
    state: { route, after, program },
  };
  await ledger.drivenRuns.add(drive, texts);
  return drive;
}

/** Each run reads its whole chat, so a chat must not grow far past what one request can hold. */
async function checkRoom(
  ledger: Ledger,
  after: DrivenRunState["after"],
  added: readonly string[],
): Promise<void> {
  const earlier = (await earlierRuns(ledger.drivenRuns, { after })).flatMap(({ lines }) => lines);
  const bytes = [...earlier, ...added].reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  if (bytes > MESSAGE_BYTES)
    throw new MastboundError("over_limit", tooLarge("the chat", MESSAGE_BYTES).message, "Start another.");
}

async function chatOf(ledger: Ledger, policy: Policy, { starter }: Task, id: string): Promise<Session> {
  const found = await ledger.session(id);
  const { project, agent } = ownerOf(policy, idOf(starter));
  if (
    found?.project === project &&
    found.agent === agent &&
    isOfAgent(found, policy) &&
    may(starter, { kind: "drive session", ...found })
  )
    return found;
  const message = `${starter.name} has no chat ${id} with ${agent}`;
  throw new MastboundError("not_found", message, "`mastbound sessions list` shows the sessions.");
}

function scripted({ kind, name, args }: CallRequest): Line {
  return { kind: "call", name, op: { kind, name }, args };
}
