// An HTTP(S) proxy on a sandbox's socket. It decides nothing, and looks no name up: each connection goes to `admit`.
import { createServer, type IncomingMessage, type RequestListener, STATUS_CODES } from "node:http";
import type { Server, Socket } from "node:net";
import { normalHost } from "../../core/base/host-names.js";
import { SOCKET_ORIGIN } from "../confinement/launch.js";
import { type AllowedConnection, type Carried, type ProgramSide, type Target, tunnel } from "./tunnel.js";

const MOST_CONNECTIONS = 256;
const ESTABLISHED = "HTTP/1.1 200 Connection established\r\n\r\n";
const HOP_BY_HOP = /^(?:host|connection|keep-alive|proxy-.*|upgrade|te|expect)$/i;

/** The variables by which programs find the proxy. The last has Node's own clients use it, from Node 22.21 on. */
export const PROXY_VARIABLES = {
  http_proxy: SOCKET_ORIGIN,
  https_proxy: SOCKET_ORIGIN,
  HTTP_PROXY: SOCKET_ORIGIN,
  HTTPS_PROXY: SOCKET_ORIGIN,
  NODE_USE_ENV_PROXY: "1",
};

/** Why a connection was not made, in our own words. */
export interface Denial {
  readonly status: 400 | 403 | 502;
  readonly reason: string;
}

/** The dependencies of a proxy. */
export interface ProxyParts {
  /** Either denies a connection, or calls `carry`, which lasts as long as the connection and throws if there is none. */
  readonly admit: (
    target: Target,
    carry: (passage: AllowedConnection) => Promise<Carried>,
  ) => Promise<Denial | undefined>;
  /** Answers the requests that are for the socket itself. */
  readonly own?: RequestListener;
}

/** Serves a sandbox's socket. The result closes every connection, and settles when each `admit` has. */
export function serveProxy(socket: Server, { admit, own }: ProxyParts): () => Promise<void> {
  const open = new Set<Socket>();
  const underWay = new Set<Promise<unknown>>();
  const server = createServer();
  const pass = (target: Target | undefined, near: ProgramSide) => {
    if (target === undefined)
      return deny(near.socket, { status: 400, reason: "that names no host and port" });
    const passing = admit(target, (passage) => tunnel(target, passage, near))
      .then((denial) => denial && deny(near.socket, denial))
      .catch(() => near.socket.destroy())
      .finally(() => underWay.delete(passing));
    underWay.add(passing);
  };
  server.on("connect", ({ url = "", socket: client }: IncomingMessage, _, head: Buffer) => {
    if (head.length > 0) client.unshift(head);
    if (`http://${url}` === SOCKET_ORIGIN) {
      client.write(ESTABLISHED);
      return void server.emit("connection", client);
    }
    const [, host = "", port] = /^(.+):(\d{1,5})$/.exec(url) ?? [];
    const outgoing = client.iterator({ destroyOnReturn: false });
    pass(targetOf(host, Number(port)), { socket: client, greeting: ESTABLISHED, outgoing, ends: true });
  });
  server.on("request", (request, response) => {
    const url = URL.parse(request.url ?? "", SOCKET_ORIGIN);
    if (url?.origin === SOCKET_ORIGIN) {
      request.url = url.pathname + url.search;
      return own ? own(request, response) : response.writeHead(404).end();
    }
    if (url?.protocol !== "http:")
      return deny(request.socket, { status: 400, reason: "use CONNECT for all but http" });
    const near = { socket: request.socket, greeting: "", outgoing: forwarded(request, url), ends: false };
    pass(targetOf(url.hostname, Number(url.port || 80)), near);
  });
  socket.maxConnections = MOST_CONNECTIONS;
  socket.on("connection", (client) => {
    open.add(client);
    client.allowHalfOpen = true;
    client.setNoDelay().on("error", () => {});
    client.once("close", () => open.delete(client));
    server.emit("connection", client);
  });
  return async () => {
    for (const client of open) client.destroy();
    await Promise.all(underWay);
  };
}

function targetOf(name: string, port: number): Target | undefined {
  const host = name.length > 255 ? undefined : normalHost(name);
  return host !== undefined && port >= 1 && port <= 65_535 ? { host, port } : undefined;
}

/** A plain request as its host is to get it. That closes after one answer, which can then be relayed unread. */
async function* forwarded(request: IncomingMessage, url: URL): AsyncGenerator<Buffer | string> {
  const { method, httpVersion, rawHeaders } = request;
  const headers = rawHeaders.flatMap((name, at) =>
    at % 2 === 1 || HOP_BY_HOP.test(name) ? [] : [`${name}: ${rawHeaders[at + 1]}`],
  );
  const first = `${method} ${url.pathname}${url.search} HTTP/${httpVersion}`;
  yield Buffer.from(
    [first, `Host: ${url.host}`, ...headers, "Connection: close", "", ""].join("\r\n"),
    "latin1",
  );
  const chunked = request.headers["transfer-encoding"] !== undefined;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    yield chunked
      ? Buffer.concat([Buffer.from(`${chunk.length.toString(16)}\r\n`), chunk, Buffer.from("\r\n")])
      : chunk;
  }
  if (chunked) yield "0\r\n\r\n";
}

/** Refuses a connection. The reason is also in the status line, since few clients show the body of a CONNECT reply. */
function deny(socket: Socket, { status, reason }: Denial): void {
  const line = reason.replace(/[^ -~]/g, "?");
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}: ${line}`,
    "Content-Type: text/plain",
    `Content-Length: ${line.length + 1}`,
    "Connection: close",
  ];
  socket.end(`${head.join("\r\n")}\r\n\r\n${line}\n`).resume();
}
