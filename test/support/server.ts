import { onTestFinished } from "vitest";
import { startServer } from "../../src/doors/http/serve.js";

/** Serves a project (from `project`, `guarded` or `gatewayProject`) on a free loopback port, in this process. */
export async function served({ machine, config, serving = {} }, cleanUp = onTestFinished) {
  const logged = [];
  const server = await startServer({
    machine,
    config,
    address: "127.0.0.1",
    port: 0,
    log: (line) => logged.push(line),
    ...serving,
  });
  cleanUp(server.close);
  const { url, directory, credentials } = server;
  const person = async (name, role) => role && (await directory.save({ name, role }, Date.now()));

  /** A way to send requests with one secret. A body makes it a POST. */
  const client = (secret) => {
    const send = async (path, body = undefined, { method = body ? "POST" : "GET", headers = {} } = {}) => {
      const authorization = secret ? { authorization: `Bearer ${secret}` } : {};
      const init = { method, body: body && JSON.stringify(body), redirect: "manual" };
      const response = await fetch(url + path, {
        ...init,
        headers: { "content-type": "application/json", ...authorization, ...headers },
      });
      const isJson = response.headers.get("content-type")?.includes("json");
      return {
        status: response.status,
        headers: response.headers,
        body: isJson ? await response.json() : await response.body?.cancel(),
      };
    };
    return Object.assign(send, { secret });
  };
  const delegated =
    (kind) =>
    async (name, scope, role = undefined) => {
      await person(name, role);
      const { secret, credential } = await credentials.delegate(
        kind,
        name,
        { name: kind, autonomy: "publish", ...scope },
        3_600_000,
        Date.now(),
      );
      return Object.assign(client(secret), { id: credential.id });
    };
  return {
    ...server,
    logged,
    client,
    anonymous: client(undefined),
    /** A signed-in browser's client. With a role, the person is added first. */
    async signedIn(name, role = undefined) {
      await person(name, role);
      return client((await credentials.redeem(await credentials.link(name, Date.now()), Date.now())).secret);
    },
    token: delegated("token"),
    connection: delegated("connection"),
  };
}
