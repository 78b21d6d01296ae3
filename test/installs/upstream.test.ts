// The proxy's own requests, through a company's proxy that the test plays. No name is looked up.
import { once } from "node:events";
import { createServer } from "node:http";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Upstream } from "../../src/tools/installs/upstream.js";
import { registry } from "../support/registry.js";
import { lacksSandbox } from "../support/sandbox.js";
import { manifest, withRegistry } from "./world.js";

const HOME = { url: "http://registry.test/" };

afterEach(() => void vi.unstubAllEnvs());

/** Starts a proxy that answers each URL itself, or redirects it. It lists what it is asked, with the credentials. */
async function companyProxy(redirects = {}, noProxy = "") {
  const asked = [];
  const note = ({ url, headers }) => asked.push([url, headers.authorization].join(" ").trim());
  const server = createServer((request, response) => {
    note(request);
    const location = redirects[request.url];
    response.writeHead(location ? 302 : 200, location && { location }).end("{}");
  }).on("connect", (request, socket) => note(request) && socket.end("HTTP/1.1 403 No\r\n\r\n"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  for (const [name, value] of Object.entries({ http_proxy: origin, https_proxy: origin, no_proxy: noProxy }))
    vi.stubEnv(name, value);
  return asked;
}

const upstream = (addresses = []) =>
  new Upstream({
    admit: async () => {},
    authorizationOf: () => "Bearer token",
    resolve: async () => addresses,
  });

test("credentials follow a redirect within the registry, and none to another host, another port, or back from there", async () => {
  const hops = [
    "registry.test/a",
    "registry.test/b",
    "files.test/c",
    "registry.test:81/d",
    "registry.test/e",
  ];
  const urls = hops.map((hop) => `http://${hop}`);
  const asked = await companyProxy(Object.fromEntries(urls.map((url, at) => [url, urls[at + 1]])));
  expect((await upstream().read(HOME, urls[0])).url).toBe(urls[4]);
  await upstream().read(HOME, urls[3]);
  expect(asked).toEqual([...urls, ...urls.slice(3)].map((url, at) => (at < 2 ? `${url} Bearer token` : url)));
});

test("HTTPS goes through a tunnel, and a proxy that refuses is named", async () => {
  const asked = await companyProxy();
  const url = "https://registry.test/";
  await expect(upstream().read({ url }, url)).rejects.toThrow(/could not be reached.*HTTPS_PROXY/);
  expect(asked).toEqual(["registry.test:443"]);
});

test("the proxy is not used for loopback, a host in NO_PROXY, or a private host that a registry points to", async () => {
  const local = await registry();
  const asked = await companyProxy({}, "files.test");
  await upstream().read({ url: local.urls.cargo }, `${local.urls.cargo}config.json`);
  await expect(upstream().read(HOME, "http://files.test/a")).rejects.toThrow("could not be reached");
  const inside = upstream([{ address: "127.0.0.1", family: 4 }]);
  await expect(inside.read(HOME, "http://intranet.test/a")).rejects.toThrow("public internet");
  expect([asked, local.paths()]).toEqual([[], ["/cargo/config.json"]]);
});

test.skipIf(lacksSandbox())("a confined command's packages come through the person's proxy", async () => {
  const asked = await companyProxy();
  const registries = { npm: [HOME] };
  const { shell } = await withRegistry({ "package.json": manifest({ pad: "1" }) }, {}, { registries });
  await shell(`curl -s --noproxy '' -x "$PIP_PROXY" ${HOME.url}pad`);
  expect(asked).toEqual([`${HOME.url}pad`]);
});
