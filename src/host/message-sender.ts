import type { MessageSender } from "./oversight.js";

/**
 * Sends due messages from this process, which must be long-lived. The code is loaded only when there is one
 * to send.
 */
export const sendHere: MessageSender = async (ledger, project, machine) => {
  const { deliver } = await import("../oversight/notifications/delivery.js");
  const { serverUrl, USUAL_PORT } = await import("./server-address.js");
  const origin = serverUrl(machine, project) ?? `http://127.0.0.1:${USUAL_PORT}`;
  await deliver({ outbox: ledger.oversight.outbox, project, origin, clock: Date.now });
};
