// The proxy's own requests. Each is a GET with fixed headers, for a URL that we built or that a registry listed.
import type { LookupFunction } from "node:net";
import { Agent, type Dispatcher, EnvHttpProxyAgent, fetch, type Response } from "undici";
import type { Registry } from "../../config/registries.js";
import { codeOf } from "../../core/base/errors.js";
import { isLoopback } from "../../core/base/host-names.js";
import { OPEN_WEB } from "../../core/gate/grant.js";
import { webTarget } from "../../core/resolve/web.js";
import { packageVersion } from "../../platform/version.js";
import { checkedLookup, type Resolver } from "../../sandbox/network/addresses.js";

/** The most that is held in memory of one answer. A file that is only passed on has no limit. */
export const MOST_READ = 256 * 1024 * 1024;

const MOST_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Why a request was not served. Its message is our own, and quotes nothing of a registry's. */
export class NotServed extends Error {
  readonly status: 403 | 404 | 502;

  constructor(status: NotServed["status"], message: string) {
    super(message);
    this.status = status;
  }
}

/** A whole answer, and the URL that gave it. */
interface Answer {
  readonly body: Buffer;
  readonly type: string;
  readonly url: string;
}

/** The dependencies of an upstream. */
export interface UpstreamParts {
  readonly authorizationOf: (registry: Registry) => string | undefined;
  /** Awaited before each request. It throws unless the gate has allowed and recorded the use of registries. */
  readonly admit: () => Promise<void>;
  readonly resolve?: Resolver;
}

/** Fetches from registries, for one command. */
export class Upstream {
  readonly #parts: UpstreamParts;
  readonly #agents = new Map<string, Promise<Dispatcher>>();
  readonly #kept = new Map<string, Promise<Answer>>();

  constructor(parts: UpstreamParts) {
    this.#parts = parts;
  }

  /** Gets a URL, and follows redirects. Credentials go only to the registry's origin, and only if no other host led there. */
  async open(
    registry: Registry,
    url: string,
    accept = "*/*",
    earlier: readonly string[] = [],
  ): Promise<Response> {
    await this.#parts.admit();
    const home = new URL(registry.url);
    const target = webTarget(url);
    if (target === undefined || earlier.length > MOST_REDIRECTS)
      throw new NotServed(502, `${home.host} leads to an address that cannot be used`);
    const isHome = target.url.origin === home.origin;
    const origins = [...earlier, target.url.origin];
    const authorization = origins.every((origin) => origin === home.origin)
      ? this.#parts.authorizationOf(registry)
      : undefined;
    const response = await this.#agentFor(target.host, isHome)
      .then((dispatcher) =>
        fetch(target.url, {
          dispatcher,
          redirect: "manual",
          headers: {
            accept,
            "user-agent": `Mastbound/${packageVersion()}`,
            ...(authorization && { authorization }),
          },
        }),
      )
      .catch(() => {
        const where = isHome
          ? home.host
          : `the host of ${home.host}'s files, which must be on the public internet,`;
        throw new NotServed(
          502,
          `${where} could not be reached. A person can check the network, HTTPS_PROXY and NO_PROXY`,
        );
      });
    if (response.status === 200) return response;
    await response.body?.cancel();
    const location = REDIRECTS.includes(response.status) && response.headers.get("location");
    if (location) return this.open(registry, URL.parse(location, url)?.href ?? "", accept, origins);
    if (response.status === 404 || response.status === 410)
      throw new NotServed(404, "the registry has no such package");
    const isLogin = response.status === 401 || response.status === 403;
    const hint = isLogin
      ? ". If its credentials have changed, a person can run `mastbound registries import`"
      : "";
    throw new NotServed(isLogin ? 403 : 502, `${home.host} answered ${response.status}${hint}`);
  }

  /** As `open`, and reads the whole answer. */
  async read(registry: Registry, url: string, accept?: string): Promise<Answer> {
    const response = await this.open(registry, url, accept);
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (size > MOST_READ) throw new NotServed(502, "a registry's answer is too large to read");
      chunks.push(chunk);
    }
    return {
      body: Buffer.concat(chunks),
      type: response.headers.get("content-type") ?? "text/html",
      url: response.url,
    };
  }

  /** As `read`, for a document that does not change during a command. */
  readOnce(registry: Registry, url: string, accept: string): Promise<Answer> {
    const answer = this.#kept.get(url) ?? this.read(registry, url, accept);
    this.#kept.set(url, answer);
    return answer;
  }

  #agentFor(host: string, isNamed: boolean): Promise<Dispatcher> {
    const key = `${host} ${isNamed}`;
    const agent = this.#agents.get(key) ?? this.#newAgent(host, isNamed);
    this.#agents.set(key, agent);
    return agent;
  }

  /** A registry may be on a private network, since a person named it. A host that it points to may not. */
  async #newAgent(host: string, isNamed: boolean): Promise<Dispatcher> {
    const connect = isNamed ? {} : { lookup: await this.#publicLookup(host) };
    const options = { connect, connections: 32 };
    // Company proxies seldom allow a tunnel to port 80.
    return isLoopback(host) ? new Agent(options) : new EnvHttpProxyAgent({ ...options, proxyTunnel: false });
  }

  /** Throws for a private host. In many company networks only the proxy can look up a public one. */
  #publicLookup(host: string): Promise<LookupFunction> {
    return checkedLookup([{ hosts: [OPEN_WEB] }], host, this.#parts.resolve).catch(
      (error): LookupFunction => {
        if (codeOf(error) !== "not_found") throw error;
        return (_, __, answer) => process.nextTick(answer, error);
      },
    );
  }
}
