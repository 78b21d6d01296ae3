// MCP does not say which conversation a call is from, but a client's hook does. The hook announces each call
// in the ledger, where no tool can write, and the gateway then makes the call in that conversation's run.

import { digestOf, sha256 } from "../base/digest.js";
import type { Run } from "../chain/rows.js";
import type { JsonObject } from "../gate/json.js";
import { addMarks, NO_MARKS } from "../gate/marks.js";
import { candidateSessions } from "../gate/sharing.js";
import type { HookedCall, Ledger } from "../ledger.js";
import { SILENCE } from "./conversations.js";
import { hear } from "./runs.js";
import type { SessionOwner } from "./sessions.js";

/** A tool call, as an MCP client sends it to the gateway. */
export interface GatewayCall {
  readonly name: string;
  readonly args: JsonObject;
  /** The client's own id for the call, if it sends one. The model cannot write it. */
  readonly id?: string;
}

/** The conversation that a gateway request belongs to. */
export interface ConversationMatch {
  /** The run to make the call in. If it is missing, the call goes to the gateway's own session. */
  readonly run?: Run;
  /** The hooked sessions that it may be from. */
  readonly sessions: readonly string[];
}

/** The digest under which a call is announced. Some clients respell a tool's name. */
export function sentDigest({ name, args }: GatewayCall): string {
  return sha256(JSON.stringify([name.replace(/\W/g, "_"), digestOf(args)]));
}

/** The key by which a client's id for a call is stored. */
export function callIdKey(id: string): string {
  return sha256(JSON.stringify(id));
}

/** Finds the conversation that a gateway request belongs to. Returns undefined if no hooked one could have sent it. */
export async function joiningOf(
  ledger: Ledger,
  gateway: SessionOwner,
  sent: GatewayCall | undefined,
  now: number,
  inSameClient: readonly string[],
): Promise<ConversationMatch | undefined> {
  const open = await ledger.conversations.seenSince(gateway.owner, now - SILENCE);
  if (open.length === 0) return undefined;
  const alike = sent ? await ledger.conversations.alike(sentDigest(sent)) : [];
  const id = sent?.id;
  const announced = alike.filter(
    ({ call, conversation }) =>
      (id === undefined || call === callIdKey(id)) && open.some(({ key }) => key === conversation),
  );
  // A client may send one call twice, as after a question. Only the id tells a repeat from an identical call
  // by another.
  const claimed = (await claimOne(ledger, announced)) ?? (id === undefined ? undefined : announced[0]);
  const sessions = candidateSessions({
    announced: announced.map(({ session }) => session),
    claimed: claimed !== undefined,
    open,
    project: gateway.project,
    inSameClient,
  });
  const run = claimed && (await runOf(ledger, claimed.session, gateway));
  if (sessions.length === 0) return undefined;
  return { run, sessions };
}

/**
 * Takes the call that a hook announced under this id and digest, and returns its run. Only the first to ask
 * gets it.
 */
export async function claimedRun(
  ledger: Ledger,
  owner: SessionOwner,
  id: string,
  digest: string,
): Promise<Run | undefined> {
  const call = (await ledger.conversations.alike(digest)).find((announced) => announced.id === id);
  const run = call && (await runOf(ledger, call.session, owner));
  return run && (await ledger.conversations.claim(id)) ? run : undefined;
}

/** Gives each session in `to` the marks of every session in `from`, and these besides. */
export async function shareMarks(
  ledger: Ledger,
  from: readonly string[],
  to: readonly string[],
  now: number,
  besides = NO_MARKS,
): Promise<void> {
  let marks = besides;
  for (const id of from) marks = addMarks(marks, (await ledger.session(id))?.memory.marks ?? NO_MARKS);
  for (const id of to) await ledger.inSession(id, (transaction) => hear(transaction, marks, now));
}

async function claimOne(ledger: Ledger, calls: readonly HookedCall[]): Promise<HookedCall | undefined> {
  for (const call of calls) if (!call.claimed && (await ledger.conversations.claim(call.id))) return call;
  return undefined;
}

/** Returns a session's run, if the session has the same project, agent and owner as the gateway. */
async function runOf(ledger: Ledger, id: string, gateway: SessionOwner): Promise<Run | undefined> {
  const session = await ledger.session(id);
  const same =
    session?.project === gateway.project &&
    session.agent === gateway.agent &&
    session.owner === gateway.owner;
  return same && session.run !== null ? ledger.run(session.run) : undefined;
}
