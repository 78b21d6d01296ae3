import type { RequestListener } from "node:http";
import { getRequestListener } from "@hono/node-server";

/** How many milliseconds a reply may wait for a reader that takes none of it. */
const LONGEST_STALL = 60_000;

/** Serves an app through Node's HTTP server. A connection whose reader has stopped is closed, which frees its reply. */
export function listenerOf(
  app: { readonly fetch: Parameters<typeof getRequestListener>[0] },
  longestStall = LONGEST_STALL,
): RequestListener {
  // Left to itself it replaces the global `Response` with a class of which `Response.json` makes no instance.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  return (request, response) => {
    // A held call is silent for longer, but has nothing waiting to be sent.
    response.setTimeout(longestStall, () => response.writableLength > 0 && response.destroy());
    return listener(request, response);
  };
}
