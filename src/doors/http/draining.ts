import type { HttpBindings } from "@hono/node-server";
import type { MiddlewareHandler } from "hono";
import { MastboundError } from "../../core/base/errors.js";

/** Signals that the server is stopping, and tracks the work that it must wait for. */
export interface Draining {
  readonly stopping: AbortSignal;
  readonly underWay: { readonly add: <T>(work: Promise<T>) => Promise<T> };
}

/**
 * Middleware that refuses requests once the server is stopping, and tracks each accepted one until its reply
 * is sent.
 */
export function draining({ stopping, underWay }: Draining): MiddlewareHandler<{ Bindings: HttpBindings }> {
  return (context, next) => {
    if (stopping.aborted) {
      context.header("connection", "close");
      context.header("retry-after", "1");
      // A read often asks about work that is still under way, which must not be sent again.
      throw context.req.method === "GET"
        ? new MastboundError(
            "stopping",
            "this server is stopping",
            "Work that has begun goes on. Look again shortly.",
          )
        : new MastboundError("stopping", "this server is stopping, and did nothing", "Send it again.");
    }
    if (!listens(context.req.raw))
      underWay.add(new Promise((sent) => context.env.outgoing.once("close", sent)));
    return underWay.add(next());
  };
}

/** Whether a request opens an MCP client's listening stream, which never ends by itself. */
function listens({ method, headers }: Request): boolean {
  return method === "GET"
    ? headers.has("mcp-session-id")
    : headers.get("mcp-method") === "subscriptions/listen";
}
