// Puts messages into the outbox, in the transaction that writes the approval or the case.

import { isAddress } from "../../config/notifications.js";
import { digestOf } from "../../core/base/digest.js";
import { type Approval, newId } from "../../core/chain/rows.js";
import { answerersOf } from "../../core/gate/access.js";
import type { Notice } from "../../store/shield/outbox.js";
import type { OversightStores } from "../../store/shield/watching.js";
import type { Briefing } from "../shield/briefing.js";

const HOUR = 60 * 60_000;
const CASE_NEWS_LASTS = 72 * HOUR;

/** The recipients who will be notified, and why any others cannot be. */
export interface Recipients {
  readonly told: readonly string[];
  readonly troubles: readonly string[];
}

/** Queues notifications for a waiting call. Each owner has their own rate limit, so one cannot silence another's. */
export async function tellOfApproval(
  stores: OversightStores,
  briefing: Briefing,
  { id, ask, created_at, expires_at }: Approval,
): Promise<void> {
  const { project, agent, settings } = briefing;
  const { approvals, per_hour } = settings.notifications;
  const { codes, owner } = ask.sealed;
  const { told } = await recipientsOf(
    stores,
    briefing,
    approvals,
    answerersOf({ owner, approvers: ask.approvers }),
  );
  // In one order, so that no two transactions each hold an allowance that the other waits for.
  for (const recipient of told.toSorted()) {
    const source = digestOf([project, agent, owner, recipient]);
    const left = await stores.outbox.allowance(project, source, created_at - HOUR, per_hour);
    if (left <= 0) continue;
    const notice: Notice = {
      type: "approval.waiting",
      id,
      agent,
      codes,
      flag: ask.flag,
      expires_at: new Date(expires_at).toISOString(),
      ...(left === 1 && { last: true }),
    };
    await stores.outbox.add({ ...unsent(created_at), project, source, recipient, notice, expires_at });
  }
}

/** Tells those whom a playbook names. */
export async function tellOfCase(
  stores: OversightStores,
  briefing: Briefing,
  audience: readonly string[],
  notice: Notice,
  now: number,
): Promise<Recipients> {
  const telling = await recipientsOf(stores, briefing, audience, []);
  const shared = { project: briefing.project, source: notice.id, notice, expires_at: now + CASE_NEWS_LASTS };
  for (const recipient of telling.told) await stores.outbox.add({ ...unsent(now), ...shared, recipient });
  return telling;
}

function unsent(now: number) {
  return {
    id: newId("n"),
    status: "pending",
    created_at: now,
    due_at: now,
    attempts: 0,
    fault: null,
  } as const;
}

/** Each contact's name or mail address, once. */
async function recipientsOf(
  { people }: OversightStores,
  { settings, declared }: Briefing,
  audience: readonly string[],
  approvers: readonly string[],
): Promise<Recipients> {
  const { contacts, smtp, security } = settings.notifications;
  const owner = declared?.declaration.owner;
  const roles = new Map([
    ["security", security],
    ["owner", owner === undefined ? [] : [owner]],
  ]);
  const addressOf = async (by: "id" | "name", value: string) => {
    const person = await people.find(by, value);
    return person?.held ? undefined : (person?.email ?? undefined);
  };
  const told = new Set<string>();
  const troubles: string[] = [];
  for (const name of audience.flatMap((one) => (one === "approvers" ? [] : (roles.get(one) ?? one)))) {
    const recipient = Object.hasOwn(contacts, name) || isAddress(name) ? name : await addressOf("name", name);
    if (recipient === undefined)
      troubles.push(`${name} was not told: that is no contact, and no person with an address`);
    else if (isAddress(recipient) && !smtp)
      troubles.push(`${name} was not told: notifications.smtp is not set`);
    else told.add(recipient);
  }
  for (const id of audience.includes("approvers") ? approvers : []) {
    const address = await addressOf("id", id);
    if (address) told.add(address);
  }
  return { told: [...told], troubles };
}
