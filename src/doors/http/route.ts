import { z } from "zod";
import { inlineSource, parseWith } from "../../config/source.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Principal, Role } from "../../core/gate/state.js";

/** The fix for a model's request that missed the model door. */
export const DOOR_URLS =
  "The model door's base URL ends in /guard/v1 for OpenAI's clients, and in /guard for Anthropic's.";

/** Who may use a route. The server checks all of it before the route's own code runs. */
export interface Access {
  /** `person` is a signed-in browser. `bearer` is that, or a token. `app` is a token or a connection. */
  readonly who: "anyone" | "person" | "bearer" | "app";
  /** The least role that may. A token is never an admin. */
  readonly role?: Role;
  /** What the path's `:id` names, and what the caller must be allowed to do with it. */
  readonly subject?: Subject;
}

/** See `may` in gate/access.ts for who may do each. */
export type Subject =
  | "see run"
  | "drive run"
  | "see session"
  | "drive session"
  | "see approval"
  | "answer approval"
  | "agent"
  | "credential";

/** The authenticated principal, and the credential that it sent. */
export interface Actor {
  readonly starter: Principal;
  readonly credential: { readonly id: string };
}

/** A request that has passed its route's access rules. */
export interface RouteRequest<Query = unknown, Body = unknown> {
  /** Throws on a route that anyone may use. */
  readonly actor: () => Actor;
  /** The path's `:id`, or empty. */
  readonly id: string;
  readonly query: Query;
  readonly body: Body;
  readonly request: Request;
}

/** One line of the route table, from which the server, its OpenAPI document and its access tests are all made. */
export interface Route<Query = unknown, Body = unknown, Result = unknown> {
  readonly method: "GET" | "POST" | "PUT" | "DELETE";
  readonly path: string;
  readonly summary: string;
  readonly access: Access;
  readonly query?: z.ZodType<Query>;
  readonly body?: z.ZodType<Body>;
  /** Given for each route of the public API, and for no other. */
  readonly result?: z.ZodType<Result>;
  /** The most that its body may hold, if that is more than `QUESTION_BYTES`: it carries a call, a result or a prompt. */
  readonly bytes?: number;
  /** Whether it takes an `Idempotency-Key`. `actingOnce` sets this. */
  readonly actsOnce?: boolean;
  /** Whether its credential may come as `x-api-key`, which is how Anthropic's clients send one. */
  readonly takesApiKey?: boolean;
  /** Whether its credential may be an OAuth access token, which is issued for the MCP endpoint alone. */
  readonly takesOAuth?: boolean;
  /** Whether its body is a URL-encoded form, and not JSON. */
  readonly takesForm?: boolean;
  /** Whether it is a way of signing in, so that failures count against the rate limit. */
  readonly signsIn?: boolean;
  /** Whether it is a monitoring endpoint, which answers under any `Host` and while the server is stopping. */
  readonly probes?: boolean;
  handle(asked: RouteRequest<Query, Body>): Promise<Result | Response>;
}

/** A route, with its types taken from its schemas. */
export function route<Query, Body, Result>(
  definition: Route<Query, Body, Result>,
): Route<Query, Body, Result> {
  return definition;
}

/** The secret in an `Authorization` header. */
export function bearerIn(header: string | null | undefined): string | undefined {
  return /^Bearer +(\S{1,200})$/i.exec(header ?? "")?.[1];
}

/** A part of a request, checked. A route that has no schema for it is given nothing of it. */
export function checked(schema: z.ZodType | undefined, data: unknown, name: string): unknown {
  try {
    return parseWith(schema ?? z.unknown().transform(() => undefined), inlineSource(data, name));
  } catch (error) {
    throw error instanceof MastboundError
      ? new MastboundError("bad_input", error.message, error.hint)
      : error;
  }
}
