import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { keepIndexed } from "../../audit/run-search.js";
import type { Sink } from "../../audit/telemetry/events.js";
import { Telemetry } from "../../audit/telemetry/telemetry.js";
import { identitiesOf } from "../../auth/people.js";
import type { Machine } from "../../config/machine.js";
import { loadProject, type Project } from "../../config/project.js";
import { expand } from "../../config/secrets/secrets.js";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { isLoopback } from "../../core/base/host-names.js";
import { redactText } from "../../core/chain/redaction.js";
import { Administration } from "../../host/administration.js";
import { ledgerOf } from "../../host/ledger.js";
import { sendHere } from "../../host/message-sender.js";
import { announce } from "../../host/server-address.js";
import { Service } from "../../host/service.js";
import { UnderWay } from "../../platform/under-way.js";
import { Background } from "../../runner/background.js";
import { openEndpoints } from "../programs/open.js";
import { listenerOf } from "./listener.js";
import { AuthorizationServer } from "./oauth/authorization-server.js";
import { type DocumentFetcher, fetchPublicDocument } from "./oauth/clients.js";
import type { Route } from "./route.js";
import { routeTable } from "./routes/table.js";
import { httpApp } from "./server.js";
import type { Site } from "./site.js";

/** How many milliseconds aborted work gets to record that, and to answer its caller. */
const LAST_WORDS = 1000;

/** Where to serve a project. Port 0 takes any that is free. */
export interface ServerOptions {
  readonly machine: Machine;
  readonly config: string;
  readonly address: string;
  readonly port: number;
  readonly log: (line: string) => void;
  /** Notified of each call, model request and HTTP request. */
  readonly sink?: Sink;
  /** How many milliseconds the work in progress is given when the server stops. By default, none. */
  readonly grace?: number;
  /** Gets an OAuth client's metadata document. By default, from the public internet. */
  readonly fetchDocument?: DocumentFetcher;
}

/** A server that is listening. */
export interface RunningServer extends Site {
  readonly routes: readonly Route[];
  /** The local address of this process, whatever `url` says. */
  readonly local: string;
  /** Stops taking requests, waits for the work in progress, and releases the runs that it drives. */
  readonly close: () => Promise<void>;
}

/** Starts the console, the API and the MCP endpoint of one project. */
export async function startServer(serving: ServerOptions): Promise<RunningServer> {
  const { machine, config, address, port, sink, grace = 0 } = serving;
  const project = loadProject(config, machine);
  const log = (line: string) => serving.log(redactText(line, project.secrets));
  const stated = project.settings.server.url;
  const host = address.includes(":") ? `[${address}]` : address;
  if (!isLoopback(host) && !stated?.startsWith("https:")) {
    const hint =
      "Put it behind a proxy that does TLS, and set server.url in mastbound.yaml to its https address.";
    throw new MastboundError("bad_config", `credentials would travel to ${address} unencrypted`, hint);
  }
  const metrics = await metricsOf(project);
  const telemetry = new Telemetry([sink ?? [], metrics?.sink ?? []].flat());
  const ledger = await ledgerOf(machine, project, sendHere);
  const server = createServer();
  await once(server.listen(port, address), "listening").catch(async (cause) => {
    await ledger.close();
    throw new MastboundError(
      "bad_input",
      `it cannot listen on port ${port}: ${messageOf(cause)}`,
      cause.code === "EADDRINUSE" || cause.code === "EACCES"
        ? "Choose another with --port."
        : "Give --listen an address of this machine.",
    );
  });

  const listening = Object(server.address()).port;
  const local = [isLoopback(host) ? host : "127.0.0.1", "localhost"].map(
    (name) => new URL(`http://${name}:${listening}`).origin,
  );
  const url = new URL(stated ?? local[0] ?? "").origin;
  const [stopping, stopped] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stopping.signal);
  const underWay = new UnderWay();
  const service = new Service({
    machine,
    config: project.file,
    ledger,
    log,
    onAsk: () => {},
    instrumentation: {
      stopping: stopping.signal,
      attend: (attempt, attempted) => underWay.add(telemetry.call(attempt, attempted)),
      modelBudget: (modelBudget, payer) => telemetry.modelBudget(modelBudget, payer),
    },
  });
  const background = new Background(service, openEndpoints);
  const identities = identitiesOf(ledger, machine, project.file);
  const automatic = new Administration(ledger, machine, project.file, { by: "oauth", via: "automatic" });
  const authorization = new AuthorizationServer({
    ledger,
    credentials: identities.credentials,
    project: project.file,
    resource: `${url}/mcp`,
    revoke: (connection, reason) => automatic.revoke(connection, reason),
  });
  const site: Site = {
    background,
    ...identities,
    authorization,
    fetchDocument: serving.fetchDocument ?? fetchPublicDocument,
    service,
    url,
    stopping: stopping.signal,
    stopped: stopped.signal,
  };
  const routes = routeTable(site).concat(metrics?.route ?? []);
  const app = httpApp({
    routes,
    ledger,
    project: project.file,
    stopping: stopping.signal,
    underWay,
    instrumentation: telemetry.requests,
    origins: [url, ...local],
    actorOf: async (secret, { takesOAuth }) =>
      (takesOAuth && (await authorization.bearerOf(secret))) || site.credentials.bearerOf(secret, Date.now()),
    onFailure: (error) => log(messageOf(error)),
  });
  server.on("request", listenerOf(app));
  const withdraw = await announce(machine, project.file, url);
  const indexing = keepIndexed(ledger, stopping.signal, log);

  const stop = async () => {
    withdraw();
    stopping.abort();
    underWay.add(background.leave());
    const drained = await underWay.endsWithin(grace);
    if (!drained && grace > 0) log("the work under way did not end in time, and is broken off");
    stopped.abort();
    server.close();
    await Promise.all([background.close(), service.toolbox.close(), indexing]);
    await underWay.endsWithin(LAST_WORDS);
    server.closeAllConnections();
    await service.close();
  };
  let closing: Promise<void> | undefined;
  return { ...site, routes, local: local[0] ?? url, close: () => (closing ??= stop()) };
}

async function metricsOf({ settings: { server }, variables }: Project) {
  if (server.metrics_token === undefined) return undefined;
  const { metrics } = await import("./routes/metrics.js");
  return metrics(expand(server.metrics_token, variables, "server.metrics_token").trim());
}
