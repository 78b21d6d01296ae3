// What Firecracker and Cloud Hypervisor have in common: an HTTP API on one Unix socket, and vsock on another.
import { type IncomingMessage, request } from "node:http";
import { normalize } from "node:path";
import { text } from "node:stream/consumers";
import { MastboundError } from "../../core/base/errors.js";
import { GuestLine, guestFault } from "./lines.js";
import type { Monitor } from "./monitor.js";
import { notRestored, notSealed } from "./monitor.js";
import { HELPER_PORT } from "./protocol.js";

/** The name of the API's socket in the monitor's folder. */
export const API_SOCKET = "api.sock";

/** The vsock socket's path, unless `cell.vsock` gives another. A relative one lies in the monitor's folder. */
export const USUAL_VSOCK = "vsock.sock";

/** Makes one request of the monitor's API, and returns the body of its answer. */
export async function callApi(
  monitor: Monitor,
  method: string,
  path: string,
  body?: object,
): Promise<string> {
  const socket = await monitor.connect(API_SOCKET);
  const headers = { accept: "application/json", ...(body && { "content-type": "application/json" }) };
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ method, path, headers, createConnection: () => socket }, resolve)
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
    const answer = await text(response);
    if (response.statusCode === 200 || response.statusCode === 204) return answer;
    throw notRestored(`${response.statusCode} to ${method} ${path}: ${answer}`);
  } finally {
    socket.destroy();
  }
}

/** Refuses a snapshot whose vsock socket is not the one that the settings name. */
export function checkVsock(inSnapshot: string | undefined, expected: string): void {
  if (inSnapshot === undefined) throw notSealed("no vsock device");
  if (normalize(inSnapshot) === normalize(expected)) return;
  const message = "the cell's snapshot has another vsock socket than the settings";
  throw new MastboundError("bad_config", message, `Set cell.vsock to ${inSnapshot}.`);
}

/** Connects to the helper's port in the guest. */
export async function helperBehind(monitor: Monitor, vsock: string): Promise<GuestLine> {
  const line = new GuestLine(await monitor.connect(vsock));
  if (/^OK \d+$/.test(await line.ask(`CONNECT ${HELPER_PORT}`))) return line;
  throw guestFault("did not open the helper's port");
}
