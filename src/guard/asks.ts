import { sha256 } from "../base/digest.js";
import type { Policy } from "../config/policy.js";
import { redactText } from "../config/redaction.js";
import { type Offer, offerFor } from "../gate/answers.js";
import type { Call } from "../gate/call.js";
import type { Decision } from "../gate/decision.js";
import { type Grants, labelIn } from "../gate/grant.js";
import type { JsonObject } from "../gate/json.js";
import { destinationsOf, UNLABELLED } from "../gate/label.js";
import { union } from "../gate/marks.js";
import type { State } from "../gate/state.js";
import { type Approval, newId, type Run, type SealedDocument } from "../ledger/rows.js";
import { type Binding, sealOf, storedArguments } from "./seal.js";

/** A call that has been resolved, and all that it is judged against. */
export interface Attempt {
  readonly policy: Policy;
  /** The declaration as it stands now, then as it stood when the run began. */
  readonly grants: Grants;
  readonly call: Call;
  /** The digest of the arguments, and the length of their JSON. */
  readonly digest: string;
  readonly size: number;
  readonly definition?: JsonObject;
  /** Looked at only once an approval is in question, since that reads whole files. */
  readonly documents?: readonly SealedDocument[];
}

/** The key by which an identical retry finds its approval. */
export function callKey({ call, digest }: Attempt): string {
  return sha256(JSON.stringify([call.kind, call.name, digest]));
}

/** What a seal takes from the call in hand. */
export function bindingOf(attempt: Attempt, run: Run, decision: Decision): Binding {
  const { call, grants, definition, documents = [] } = attempt;
  return {
    op: { kind: call.kind, name: call.name },
    definition: sha256(JSON.stringify(definition ?? null)),
    effects: decision.effects.toSorted(),
    result: (labelIn(grants[0], call) ?? UNLABELLED).result,
    owner: run.terms.starter.name,
    session: run.session,
    run: run.id,
    workspace: grants[0].workspace,
    documents: documents.map((document) => ({
      ...document,
      identity: redactText(document.identity, attempt.policy.project.secrets),
    })),
  };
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
      agent: run.agent,
      host: call.host,
      ...stored,
      destinations: destinationsOf(labelIn(grants[0], call) ?? UNLABELLED, stored.args),
      reason: decision.reason,
      outbound: decision.outbound,
      carries: decision.carries,
      marks: state.marks,
      misses: decision.misses.map((miss) => ({
        ...miss,
        ...("arg" in miss && { arg: redactText(miss.arg, policy.project.secrets) }),
        number: numberOf(miss.permit),
      })),
      offer: stored.parts ? withoutPermit(offer) : offer,
    },
  };
}

/** A permit made from arguments that hold a secret could write it into the ledger, or into a committed file. */
function withoutPermit({ scopes }: Offer): Offer {
  return { scopes: scopes.filter((scope) => scope !== "similar" && scope !== "always") };
}
