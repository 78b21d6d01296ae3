import { sha256 } from "../base/digest.js";
import { redactText } from "../chain/redaction.js";
import { type Approval, newId, type Offer, type Run } from "../chain/rows.js";
import { storedArguments } from "../chain/stored.js";
import { isShell } from "../gate/capabilities.js";
import type { Decision } from "../gate/decision.js";
import { type Grant, LOCAL, labelIn, OPEN_WEB } from "../gate/grant.js";
import { destinationsOf, UNLABELLED } from "../gate/label.js";
import { addMarks, union } from "../gate/marks.js";
import { flagReason } from "../gate/reasons.js";
import type { State } from "../gate/state.js";
import { IN_CODE } from "../installation.js";
import type { SessionTransaction } from "../ledger.js";
import type { Attempt } from "../resolve/attempt.js";
import { fileChangeOf } from "../resolve/documents.js";
import { offerFor } from "./offers.js";
import { type Binding, sealOf } from "./seal.js";

/** The key by which an identical retry finds its approval. */
export function callKey({ call, digest, bounds }: Attempt): string {
  return sha256(JSON.stringify([call.kind, call.name, digest, bounds.under]));
}

/** Collects the facts about the current call that go into an approval's seal. */
export function bindingOf(attempt: Attempt, run: Run, decision: Decision): Binding {
  const { call, grants, definition, documents = [] } = attempt;
  return {
    op: { kind: call.kind, name: call.name },
    definition: sha256(JSON.stringify(definition ?? null)),
    effects: decision.effects.toSorted(),
    result: (labelIn(grants[0], call) ?? UNLABELLED).result,
    owner: run.owner,
    session: run.session,
    run: run.id,
    workspace: grants[0].workspace,
    documents: documents.map((document) => ({
      ...document,
      identity: redactText(document.identity, attempt.policy.project.secrets),
    })),
  };
}

/** A delegate that names no approvers has its supervisor's, so that handing work down does not get around them. */
export function approversOf({ bounds }: Attempt): readonly string[] {
  const lists = bounds.policies.map(({ agent }) => agent.declaration.approvals.approvers);
  return lists.find((named) => named.length > 0) ?? [];
}

/** The hosts that a confined command can send to, as its card shows them. */
function shellHost({ hosts }: Grant, { outbound }: Decision): string {
  if (!outbound) return LOCAL;
  return hosts.includes(OPEN_WEB) ? OPEN_WEB : hosts.join(", ");
}

/** If a watchdog flag caused this ask, returns a sentence that says so and says when the flag ends. */
export function flagBehind({ flag }: State, { codes }: Decision): string | undefined {
  return flag && codes.includes("not_earned") ? flagReason(flag) : undefined;
}

/** The pending approval for a decision to ask. */
export function approvalFor(
  attempt: Attempt,
  run: Run,
  state: State,
  decision: Decision,
  now: number,
): Approval {
  const { policy, grants, call } = attempt;
  const shown = { codes: decision.codes, private: union(state.marks.private, decision.carries) };
  const sealed = { ...bindingOf(attempt, run, decision), ...shown };
  const stored = storedArguments(call.args, policy.project.secrets);
  const label = labelIn(grants[0], call) ?? UNLABELLED;
  const offer = offerFor(grants, state, call, decision);
  const numberOf = (id: string) => grants[0].permits.findIndex((permit) => permit.id === id) + 1;
  return {
    id: newId("a"),
    session: run.session,
    run: run.id,
    call: callKey(attempt),
    status: "pending",
    created_at: now,
    expires_at: now + policy.agent.declaration.approvals.expires,
    ask: {
      seal: sealOf(sealed, call.args),
      sealed,
      project: run.project,
      agent: grants[0].agent,
      agent_id: policy.agent.declaration.id,
      supervisors: attempt.bounds.policies.slice(1).map(({ agent }) => agent.grant.agent),
      host: isShell(call) ? shellHost(grants[0], decision) : call.host,
      ...stored,
      destinations: destinationsOf(label, stored.args),
      approvers: approversOf(attempt),
      reason: decision.reason,
      flag: flagBehind(state, decision),
      outbound: decision.outbound,
      carries: decision.carries,
      marks: addMarks(state.marks, { untrusted: call.inherited?.untrusted ?? [], private: [] }),
      change:
        attempt.change ?? (stored.parts ? undefined : fileChangeOf(call, label, attempt.documents ?? [])),
      misses: decision.misses.map((miss) => ({
        ...miss,
        ...("arg" in miss && { arg: redactText(miss.arg, policy.project.secrets) }),
        number: numberOf(miss.permit),
      })),
      offer: stored.parts
        ? withoutPermit(offer)
        : attempt.bounds.under || policy.project.file === IN_CODE
          ? withoutAlways(offer)
          : offer,
    },
  };
}

/** A permit made from arguments that hold a secret could write it into the ledger, or into a committed file. */
function withoutPermit({ scopes }: Offer): Offer {
  return { scopes: scopes.filter((scope) => scope !== "similar" && scope !== "always") };
}

/** A delegate's own permit would not stop its supervisor's ask, and a declaration in code has no file to write to. */
function withoutAlways(offer: Offer): Offer {
  return { ...offer, scopes: offer.scopes.filter((scope) => scope !== "always") };
}

/** Explains why an approval can no longer be used. */
export async function endOf(transaction: SessionTransaction, id: string | undefined): Promise<string> {
  if (id === undefined)
    return "this run has no unused approval for this call. Make the call again to ask anew";
  const approval = await transaction.approval(id);
  if (approval === undefined) return "this session has no such approval";
  if (approval.status === "used") return `the approval ${id} has been used, and its call is not run twice`;
  if (approval.status === "denied") return "a person denied this call. Do not try it again";
  return `the approval ${id} ${approval.status === "void" ? "is void" : "has expired"}. Make the call again to ask anew`;
}
