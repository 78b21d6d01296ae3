import { randomBytes } from "node:crypto";
import { sha256 } from "../core/base/digest.js";
import { MastboundError } from "../core/base/errors.js";
import { newId } from "../core/chain/rows.js";
import { idOf } from "../core/gate/access.js";
import type { Principal } from "../core/gate/state.js";
import type { Credential, People, Scope } from "../store/people.js";
import type { Directory } from "./directory.js";

type Status = "good" | "revoked" | "expired" | "held";

const MINUTE = 60_000;
const LINK_LIFE = 10 * MINUTE;
const BROWSER_LIFE = 12 * 60 * MINUTE;
const LONGEST_LIFE = 366 * 24 * 60 * MINUTE;

/** A new credential. This is the only time that its secret is known. */
export interface Issued {
  readonly credential: Credential;
  readonly secret: string;
}

/** A valid credential, and the principal that it authenticates. */
export interface Bearer {
  readonly starter: Principal;
  readonly credential: Credential;
}

/**
 * Looks up an agent's current declaration. Returns undefined if it does not load; then nobody can act as that
 * agent.
 */
export type Declared = (agent: string) => { readonly id?: string } | undefined;

/** The credentials of one project: tokens, connections, one-time links and signed-in browsers. */
export class Credentials {
  readonly #store: People;
  readonly #directory: Directory;
  readonly #project: string;
  readonly #declared: Declared;

  constructor(store: People, directory: Directory, project: string, declared: Declared) {
    this.#declared = declared;
    this.#store = store;
    this.#directory = directory;
    this.#project = project;
  }

  /** Issues a token for a person's own program, or a connection that lets one outside app act as one agent. */
  async delegate(
    kind: "token" | "connection",
    person: string,
    scope: Scope,
    life: number,
    now: number,
  ): Promise<Issued> {
    if (life <= 0 || life > LONGEST_LIFE) {
      throw new MastboundError(
        "bad_input",
        `a ${kind} must expire within 366 days`,
        "Give a time such as 30d.",
      );
    }
    if (scope.agents.length === 0 || (kind === "connection" && scope.agents.length > 1)) {
      throw new MastboundError(
        "bad_input",
        "a token is for at least one agent, and a connection for one",
        "Name its agent.",
      );
    }
    const agent_ids = scope.agents.flatMap((agent) => {
      const id = this.#declared(agent)?.id;
      return id === undefined ? [] : [[agent, id] as const];
    });
    const bound = agent_ids.length > 0 ? { ...scope, agent_ids } : scope;
    return this.#issue(kind, await this.#idOf(person), life, now, bound);
  }

  /** The secret of a link that signs this person in, once. */
  async link(person: string, now: number): Promise<string> {
    return (await this.#issue("link", await this.#idOf(person), LINK_LIFE, now)).secret;
  }

  /** Uses up a sign-in link, and issues a browser credential. `held` is the credential that the browser already has. */
  async redeem(secret: string, now: number, held?: string): Promise<Issued> {
    const link = await this.#good(secret, now);
    const present = held === undefined ? undefined : await this.bearerOf(held, now);
    if (link?.kind === "link" && present && idOf(present.starter) !== link.person) {
      const message = `that link is for ${link.person}, and this browser was signed in as ${present.starter.name}`;
      throw new MastboundError("not_allowed", message, "If it is yours, sign out and open it again.");
    }
    if (link?.kind === "link" && (await this.#store.revoke(link.id, now)))
      return this.#issue("browser", link.person, BROWSER_LIFE, now);
    throw new MastboundError(
      "not_signed_in",
      "this link has been used or has expired",
      "Run `mastbound console` for another.",
    );
  }

  /** Authenticates a secret, using its person's current role. Returns undefined if it is not valid. */
  async bearerOf(secret: string, now: number): Promise<Bearer | undefined> {
    const credential = await this.#good(secret, now);
    if (credential === undefined || credential.kind === "link") return undefined;
    const starter = await this.principalOf(credential);
    return starter && { starter, credential };
  }

  /** Returns the principal for a credential, or undefined if its person is gone. */
  async principalOf({ id, kind, person, scope }: Credential): Promise<Principal | undefined> {
    const holder = await this.#directory.present(person);
    if (holder === undefined || kind === "browser") return holder;
    if (kind === "link" || scope === undefined) return undefined;
    const { agent_ids: _, ...granted } = scope;
    const agents = this.#agentsOf(scope);
    if (agents.length === 0) return undefined;
    return {
      ...holder,
      role: holder.role === "admin" ? "editor" : holder.role,
      via: kind,
      credential: { id, ...granted, agents, ...(holder.role === "admin" && { by_admin: true }) },
    };
  }

  /** The tokens or connections as lists show them. A good one names only the agents that it can still act as. */
  async summaries(kind: "token" | "connection", now: number): Promise<Summary[]> {
    return (await this.list(kind)).map((credential): Summary => {
      const summary = summaryOf(credential, now);
      if (summary.status !== "good" || credential.scope === undefined) return summary;
      const agents = this.#agentsOf(credential.scope);
      return agents.length > 0 ? { ...summary, agents } : { ...summary, status: "agent_replaced" };
    });
  }

  list(kind: "token" | "connection"): Promise<Credential[]> {
    return this.#store.credentials(this.#project, kind);
  }

  /** The token or connection with this id, or the one good one with this name. */
  async named(kind: "token" | "connection", name: string, now: number): Promise<Credential> {
    const all = await this.list(kind);
    const [found, twin] = all.filter(
      (one) => one.id === name || (one.scope?.name === name && isGood({ ...one, held: null }, now)),
    );
    if (found && !twin) return found;
    const hint = `\`mastbound ${kind === "token" ? "tokens" : "apps"} list\` shows their ids.`;
    throw new MastboundError(
      twin ? "bad_input" : "not_found",
      `${twin ? "more than one" : "no"} ${kind} is called ${name}`,
      hint,
    );
  }

  /** The agents that a credential may act as. A later agent with the same name but another id is left out. */
  #agentsOf({ agents, agent_ids }: Scope): string[] {
    const ids = new Map(agent_ids);
    return agents.filter((agent) => {
      const declared = this.#declared(agent);
      return declared === undefined || declared.id === ids.get(agent);
    });
  }

  async #idOf(name: string): Promise<string> {
    const person = await this.#directory.named(name);
    if (!person.held) return person.id;
    const message = `${person.name} is on hold, since the ledger was restored from a backup`;
    throw new MastboundError("not_allowed", message, "An admin ends that with `mastbound db confirm`.");
  }

  async #issue(
    kind: Credential["kind"],
    person: string,
    life: number,
    now: number,
    scope?: Scope,
  ): Promise<Issued> {
    const secret = `mastbound_${kind}_${randomBytes(32).toString("base64url")}`;
    const credential = {
      id: newId("c"),
      kind,
      project: this.#project,
      person,
      scope,
      created_at: now,
      expires_at: now + life,
      revoked_at: null,
    };
    // The secret is 256 random bits, so a slow hash would add nothing.
    await this.#store.addCredential(credential, sha256(secret));
    return { credential, secret };
  }

  async #good(secret: string, now: number): Promise<Credential | undefined> {
    const credential = await this.#store.credential("digest", sha256(secret));
    return credential?.project === this.#project && isGood(credential, now) ? credential : undefined;
  }
}

/** Whether a credential is neither revoked, expired nor on hold. */
export function isGood(credential: Credential, now: number): boolean {
  return statusOf(credential, now) === "good";
}

function statusOf({ revoked_at, expires_at, held }: Credential, now: number): Status {
  if (revoked_at !== null) return "revoked";
  if (now >= expires_at) return "expired";
  return held ? "held" : "good";
}

/** What is stored of a token or connection, for people to read. */
export function summaryOf(credential: Credential, now: number) {
  const { id, person, scope, created_at, expires_at, used_at } = credential;
  const status = statusOf(credential, now);
  return {
    id,
    person,
    ...scope,
    status,
    created_at: new Date(created_at).toISOString(),
    expires_at: new Date(expires_at).toISOString(),
    used_at: used_at ? new Date(used_at).toISOString() : null,
  };
}

/** A token or connection in a list. */
export type Summary = Omit<ReturnType<typeof summaryOf>, "status"> & {
  readonly status: Status | "agent_replaced";
};
