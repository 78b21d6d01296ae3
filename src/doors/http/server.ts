import { isIP } from "node:net";
import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { type ErrorCode, MastboundError } from "../../core/base/errors.js";
import { jsonText } from "../../core/base/json-text.js";
import { MESSAGE_BYTES, QUESTION_BYTES, tooLarge } from "../../core/base/limits.js";
import { idOf } from "../../core/gate/access.js";
import { SIGN_IN_LIMIT } from "../../store/server/sign-ins.js";
import { checkAccess, type ServedProject } from "./access.js";
import { formBody, jsonBody } from "./body.js";
import { type Draining, draining } from "./draining.js";
import { RequestMemory, releaseWhenSent } from "./memory.js";
import { type Actor, bearerIn, checked, DOOR_URLS, type Route } from "./route.js";

type Env = { Bindings: HttpBindings };

/** The HTTP status of each kind of failure. */
export const STATUS: Readonly<Record<ErrorCode, ContentfulStatusCode>> = {
  bad_input: 400,
  not_signed_in: 401,
  not_allowed: 403,
  needs_person: 403,
  not_found: 404,
  not_answerable: 409,
  unfinished: 409,
  over_limit: 413,
  too_many_tries: 429,
  bad_config: 500,
  integration_down: 502,
  ledger_unavailable: 503,
  no_sandbox: 503,
  stopping: 503,
};

/** The dependencies of the HTTP door. */
export interface ServerParts extends ServedProject, Draining {
  readonly routes: readonly Route[];
  /** Every origin under which the server may be reached. The first is the one that links use. */
  readonly origins: readonly [string, ...string[]];
  readonly actorOf: (secret: string, route: Route) => Promise<Actor | undefined>;
  /** Middleware that wraps every request except those for monitoring. */
  readonly instrumentation: MiddlewareHandler;
  readonly onFailure: (error: unknown) => void;
}

/** The HTTP door. A credential travels only in a header that a script must set, so no other site can make a browser send one. */
export function httpApp(parts: ServerParts): Hono<Env> {
  const app = new Hono<Env>();
  const memory = new RequestMemory();
  const self = ["'self'"];
  const none = ["'none'"];
  app.use(
    secureHeaders({
      xFrameOptions: "DENY",
      strictTransportSecurity: parts.origins[0].startsWith("https:") && "max-age=15552000",
      contentSecurityPolicy: {
        defaultSrc: none,
        scriptSrc: self,
        styleSrc: self,
        imgSrc: self,
        connectSrc: self,
        baseUri: none,
        formAction: none,
        frameAncestors: none,
        requireTrustedTypesFor: ["'script'"],
      },
    }),
  );
  // They answer before the checks below are reached.
  for (const route of parts.routes.filter(({ probes }) => probes))
    app.on(route.method, route.path, (context) => answer(route, context, parts, memory));
  app.use(parts.instrumentation, ownOriginOnly(parts.origins), draining(parts), (context, next) => {
    if (Number(context.req.header("content-length")) > MESSAGE_BYTES)
      throw tooLarge("the request", MESSAGE_BYTES);
    return next();
  });
  for (const route of parts.routes.filter(({ probes }) => !probes)) {
    const serve = (context: Context<Env>) => answer(route, context, parts, memory);
    const signIn = (context: Context<Env>) =>
      limited(context, parts, () => serve(context)).catch((error) => failedSignIn(context, error, parts));
    const toSdk = (context: Context<Env>) =>
      serve(context).catch((error) => failedForSdk(context, error, parts));
    app.on(route.method, route.path, route.signsIn ? signIn : route.takesApiKey ? toSdk : serve);
  }
  app.notFound((context) => {
    const operation = /\/(?:chat\/completions|responses|messages)$/.exec(context.req.path);
    const isForDoor = operation && parts.routes.some(({ path }) => path === `/guard/v1${operation[0]}`);
    const hint = isForDoor ? DOOR_URLS : "See /api/v1/openapi.json.";
    return failure(context, new MastboundError("not_found", "there is no such route", hint), parts);
  });
  app.onError((error, context) => failure(context, error, parts));
  return app;
}

/** Middleware that refuses a foreign `Host` (DNS rebinding) or a foreign `Origin` (another site's script). */
function ownOriginOnly(origins: readonly string[]): MiddlewareHandler<Env> {
  const hosts = origins.map((origin) => new URL(origin).host);
  return (context, next) => {
    const origin = context.req.header("origin");
    const fromElsewhere = ["cross-site", "same-site"].includes(context.req.header("sec-fetch-site") ?? "");
    const foreign =
      (origin !== undefined && !origins.includes(origin)) || (fromElsewhere && !followsLink(context));
    if (!foreign && hosts.includes(context.req.header("host")?.toLowerCase() ?? "")) return next();
    throw new MastboundError(
      "not_allowed",
      "this request is from or for another site",
      "Behind a proxy, set server.url in mastbound.yaml.",
    );
  };
}

function followsLink({ req }: Context<Env>): boolean {
  return req.method === "GET" && req.header("sec-fetch-dest") === "document";
}

async function answer(
  route: Route,
  context: Context<Env>,
  parts: ServerParts,
  memory: RequestMemory,
): Promise<Response> {
  const apiKey = route.takesApiKey ? context.req.header("x-api-key") : undefined;
  const secret = apiKey || bearerIn(context.req.header("authorization"));
  const found =
    secret === undefined || route.access.who === "anyone" ? undefined : await parts.actorOf(secret, route);
  const id = context.req.param("id") ?? "";
  await checkAccess(route.access, found?.starter, id, parts);
  const actor = () => {
    if (found === undefined) throw new Error(`${route.path} is for anyone, and so has no actor`);
    return found;
  };
  const query = checked(route.query, context.req.query(), "the query");
  const { incoming, outgoing } = context.env;
  const { socket } = incoming;
  const claim = memory.claim(found ? idOf(found.starter) : "");
  try {
    const read = route.takesForm ? formBody : jsonBody;
    const sent = route.body && (await read(incoming, route.bytes ?? QUESTION_BYTES, claim));
    const body = checked(route.body, sent, "the body");
    const result = await route.handle({ actor, id, query, body, request: context.req.raw });
    if (result instanceof Response) return result;
    return context.body(jsonText(result ?? {}), 200, {
      "content-type": "application/json",
      "cache-control": "no-store",
    });
  } finally {
    // A reply that streams still holds its request.
    if (route.body) releaseWhenSent(claim, outgoing, socket);
  }
}

/**
 * Returns the client's address. Behind a proxy (an https origin) it is the forwarded one, or one attacker
 * could lock everyone out.
 */
function addressOf(context: Context<Env>, { origins }: ServerParts): string {
  const forwarded = context.req.header("x-forwarded-for")?.split(",").at(-1)?.trim() ?? "";
  if (origins[0].startsWith("https:") && isIP(forwarded)) return forwarded;
  return context.env.incoming.socket.remoteAddress ?? "";
}

/** Rate-limits sign-ins. Each try is counted first, so that parallel ones count too, and is refunded if it succeeds. */
async function limited(
  context: Context<Env>,
  parts: ServerParts,
  serve: () => Promise<Response>,
): Promise<Response> {
  const { signIns } = parts.ledger;
  const address = addressOf(context, parts);
  if (!(await signIns.take(address, Date.now()))) {
    context.header("retry-after", String(SIGN_IN_LIMIT.within / 1000));
    const message = `sign-in is limited to ${SIGN_IN_LIMIT.tries} failed tries a minute`;
    throw new MastboundError("too_many_tries", message, "Wait a minute.");
  }
  const response = await serve();
  // The link is used up by now, so its answer must reach the browser.
  await signIns.giveBack(address).catch(parts.onFailure);
  return response;
}

/** Sends a person back to the sign-in page with only an error code, so that no link can put text on that page. */
function failedSignIn(context: Context<Env>, error: unknown, parts: ServerParts): Response {
  if (!followsLink(context)) return failure(context, error, parts);
  const code = error instanceof MastboundError ? error.code : "internal";
  if (code === "internal" || STATUS[code] >= 500) parts.onFailure(error);
  return context.redirect(`/#failed=${code}`, 303);
}

/** Models' SDKs show only an error's message, and retry a 5xx, which cannot mend a config. */
function failedForSdk(context: Context<Env>, error: unknown, parts: ServerParts): Response {
  if (!(error instanceof MastboundError)) return failure(context, error, parts);
  const { code, message, hint } = error;
  const whole = new MastboundError(code, `${message}. ${hint}`, hint);
  return failure(context, whole, parts, code === "bad_config" ? 400 : undefined);
}

function failure(
  context: Context<Env>,
  error: unknown,
  { origins, onFailure }: ServerParts,
  status?: ContentfulStatusCode,
): Response {
  const known = error instanceof MastboundError ? error : undefined;
  if (known === undefined) onFailure(error);
  const { code = "internal", message = "something broke", hint = "See the server's log." } = known ?? {};
  if (code === "not_signed_in") {
    context.header(
      "www-authenticate",
      `Bearer resource_metadata="${origins[0]}/.well-known/oauth-protected-resource/mcp"`,
    );
  }
  return context.json({ error: { code, message, hint } }, status ?? (known ? STATUS[known.code] : 500));
}
