import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { MastboundError, messageOf } from "../base/errors.js";
import { isLoopback } from "../config/integration.js";
import type { Machine } from "../config/machine.js";
import { loadProject } from "../config/project.js";
import type { Route } from "../doors/http/route.js";
import { httpApp } from "../doors/http/server.js";
import { ledgerOf } from "./ledger.js";
import { sendHere } from "./oversight-courier.js";
import { identitiesOf } from "./people.js";
import { routeTable } from "./routes/table.js";
import { Background } from "./runner-background.js";
import { Service } from "./service.js";
import { announce, type Site } from "./site.js";

/** Where to serve a project. Port 0 takes any that is free. */
export interface Serving {
  readonly machine: Machine;
  readonly config: string;
  readonly address: string;
  readonly port: number;
  readonly log: (line: string) => void;
}

/** A server that is listening. */
export interface RunningServer extends Site {
  readonly routes: readonly Route[];
  /** Where this very process is reached from its own machine, whatever `url` says. */
  readonly local: string;
  readonly close: () => Promise<void>;
}

/** Starts the console, the API and the MCP endpoint of one project. */
export async function startServer({ machine, config, address, port, log }: Serving): Promise<RunningServer> {
  const project = loadProject(config, machine);
  const stated = project.settings.server.url;
  const host = address.includes(":") ? `[${address}]` : address;
  if (!isLoopback(host) && !stated?.startsWith("https:")) {
    const hint =
      "Put it behind a proxy that does TLS, and set server.url in mastbound.yaml to its https address.";
    throw new MastboundError("bad_config", `credentials would travel to ${address} unencrypted`, hint);
  }
  const ledger = await ledgerOf(machine, project, sendHere);
  const server = createServer();
  await once(server.listen(port, address), "listening").catch(async (cause) => {
    await ledger.close();
    throw new MastboundError(
      "bad_input",
      `it cannot listen on port ${port}: ${messageOf(cause)}`,
      "Choose another with --port.",
    );
  });

  const listening = Object(server.address()).port;
  const local = [isLoopback(host) ? host : "127.0.0.1", "localhost"].map(
    (name) => new URL(`http://${name}:${listening}`).origin,
  );
  const url = new URL(stated ?? local[0] ?? "").origin;
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const service = new Service({ machine, config: project.file, ledger, log, onAsk: () => {} });
  const background = new Background(service);
  const site: Site = {
    background,
    ...identitiesOf(ledger, machine, project.file),
    service,
    url,
    stopping: stop.signal,
  };
  const routes = routeTable(site);
  const app = httpApp({
    routes,
    ledger,
    project: project.file,
    origins: [url, ...local],
    actorOf: (secret) => site.credentials.bearerOf(secret, Date.now()),
    onFailure: (error) => log(messageOf(error)),
  });
  // Left to itself it replaces the global `Response` with a class of which `Response.json` makes no instance.
  server.on("request", getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  const withdraw = await announce(machine, project.file, url);

  const close = async () => {
    withdraw();
    stop.abort();
    server.close();
    await background.close();
    await service.toolbox.close();
    server.closeAllConnections();
    await service.close();
  };
  return { ...site, routes, local: local[0] ?? url, close };
}
