// The only network of a preview's browser: the loopback of one conversation. Every other host is refused.
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type Server } from "node:http";
import { type Duplex, pipeline } from "node:stream";
import { connectInside } from "../confinement/loopback.js";
import { isFromThisUser } from "./peer.js";

const LOOPBACK = /^(?:(?:[\w.-]+\.)?localhost|127\.0\.0\.1|\[::1\])$/;
const REFUSAL = "A preview reaches only the servers that the agent started in its sandbox.\n";

/** Starts an HTTP proxy on the host's loopback, for this user alone, into the network of the conversation with this folder. */
export async function previewProxy(conversation: string): Promise<Server> {
  const inside = async (url: URL | null) => {
    if (url?.protocol !== "http:" || !LOOPBACK.test(url.hostname)) throw new Error("not the sandbox's");
    return connectInside(conversation, Number(url.port || 80));
  };
  const server = createServer(async (asked, answer) => {
    const url = URL.parse(asked.url ?? "");
    const refuse = () => (answer.headersSent ? answer.destroy() : answer.writeHead(502).end(REFUSAL));
    try {
      const socket = await inside(url);
      const { method, headers } = asked;
      const sent = request({
        method,
        headers,
        path: `${url?.pathname}${url?.search}`,
        createConnection: () => socket,
      });
      answer.once("close", () => socket.destroy());
      asked.pipe(sent.on("error", refuse));
      const [reply]: IncomingMessage[] = await once(sent, "response");
      if (reply) pipeline(reply, answer.writeHead(reply.statusCode ?? 502, reply.rawHeaders), () => {});
    } catch {
      if (!answer.writableEnded) refuse();
    }
  });
  // WebSockets and HTTPS come this way.
  server.on("connect", ({ url }: IncomingMessage, browser: Duplex, head: Buffer) => {
    browser.on("error", () => {});
    inside(URL.parse(`http://${url}`)).then(
      (socket) => {
        browser.write("HTTP/1.1 200 Connection established\r\n\r\n");
        socket.write(head);
        pipeline(browser, socket, browser, () => {});
      },
      () => browser.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"),
    );
  });
  server.on("connection", (socket) => isFromThisUser(socket) || socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}
