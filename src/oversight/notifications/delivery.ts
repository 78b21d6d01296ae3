import type { Project } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Outbox } from "../../store/shield/outbox.js";
import { channelTo } from "./channels.js";
import { send } from "./sending.js";

/** How long a process holds a message that it is sending. If it dies, another takes the message after this. */
const LEASE = 120_000;
const FIRST_RETRY = 5000;
const LONGEST_RETRY = 60 * 60_000;
const KEPT_AFTER_EXPIRY = 7 * 24 * 60 * 60_000;

/** The dependencies of message delivery. */
export interface DeliveryParts {
  readonly outbox: Outbox;
  readonly project: Project;
  /** Where the console is. */
  readonly origin: string;
  readonly clock: () => number;
}

/** Sends all that is due. A recipient that fails waits for the next round, and holds up no other. */
export async function deliver(round: DeliveryParts): Promise<void> {
  const { outbox, project, clock } = round;
  const recipients = await outbox.awaited(project.file, clock());
  await Promise.all(recipients.map((recipient) => deliverTo(recipient, round)));
  await outbox.deleteExpired(project.file, clock() - KEPT_AFTER_EXPIRY);
}

async function deliverTo(
  recipient: string,
  { outbox, project, origin, clock }: DeliveryParts,
): Promise<void> {
  const channel = channelTo(project, recipient);
  if (channel instanceof MastboundError) return;
  for (;;) {
    const message = await outbox.lease(project.file, recipient, clock(), clock() + LEASE);
    if (message === undefined) return;
    const fault = await send(channel, message, origin, clock());
    if (fault !== undefined) {
      const wait = Math.min(FIRST_RETRY * 3 ** (message.attempts - 1), LONGEST_RETRY);
      return outbox.settle(message, { due_at: clock() + wait, fault });
    }
    await outbox.settle(message, { status: "sent", fault: null });
  }
}
