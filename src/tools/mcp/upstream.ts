import { ProtocolError } from "@modelcontextprotocol/client";
import type { Launch } from "../../config/integration.js";
import type { Pin } from "../../config/lock.js";
import { MastboundError } from "../../core/base/errors.js";
import { redactText, type Secrets } from "../../core/chain/redaction.js";
import { type JsonObject, sameJson } from "../../core/gate/json.js";
import type { ActOptions, LiveTool, Outcome } from "../../core/ports.js";
import { COMPLETE, definitionIn, GET_PROMPT, READ_RESOURCE } from "../../core/resolve/tools.js";
import { Connection } from "./connection.js";
import { listDefinitions } from "./definitions.js";
import { breaksConnection, changedNothing, fixFor, fullCause, plainCause, SessionLost } from "./failures.js";
import { secretsNow, withoutTokens } from "./oauth/secrecy.js";
import type { DigestCache, StartSite } from "./start/inputs.js";
import { lockFor } from "./start/server-lock.js";
import { type Start, startAsApproved, UnapprovedCode } from "./start/start.js";

const START_TIMEOUT = 40_000;

/** How long a server's definitions are cached. An unannounced change is noticed after this long. */
const LISTING_LIFE = 30_000;

/** What an upstream needs to know. */
export interface UpstreamSetting {
  readonly name: string;
  readonly launch: Launch;
  readonly pin: Pin;
  readonly site: StartSite;
  readonly secrets: Secrets;
  readonly clock: () => number;
  /** For the operator. */
  readonly log: (line: string) => void;
}

/** A call that the gate has allowed, and the definition that it was judged by. */
interface CheckedCall {
  readonly tool: string;
  readonly args: JsonObject;
  readonly definition?: JsonObject;
}

/** One integration's server. It is started when it is needed, and again after it has stopped. */
export class Upstream {
  readonly #setting: UpstreamSetting;
  /** The current connection, and any retired ones that still have calls in flight. */
  #connections: Connection[] = [];
  readonly #digests: DigestCache = new Map();
  #closed = false;
  #current?: { readonly connection: Connection; readonly opened: Promise<void> };
  #listing?: { readonly at: number; readonly live: Promise<Pin> };

  constructor(setting: UpstreamSetting) {
    this.#setting = setting;
  }

  async reach(tool: string, args: JsonObject): Promise<LiveTool> {
    const { connection, live } = await this.ready();
    const definition = definitionIn(live, tool, args);
    return {
      definition,
      act: async (checked, options) =>
        withoutTokens(
          await this.#act(connection, { tool, args: checked, definition }, this.#discreet(options)),
          this.#setting.launch,
        ),
    };
  }

  /** A running server, and its definitions as it gives them now. */
  async ready(retries = 1): Promise<{ connection: Connection; live: Pin }> {
    const { name, launch, clock, log } = this.#setting;
    const reused = this.#current?.connection.usable && this.#listing !== undefined;
    const { connection, opened } = this.#connect();
    try {
      await opened;
      if (this.#listing === undefined || clock() - this.#listing.at > LISTING_LIFE) {
        this.#listing = { at: clock(), live: this.#list(connection) };
      }
      return { connection, live: await this.#listing.live };
    } catch (error) {
      if (this.#closed) throw stopped(name);
      connection.retire();
      if (error instanceof UnapprovedCode) throw error;
      log(`${name} is down: ${fullCause(error, connection.stderr, this.#secrets())}`);
      // An old connection may only have lost its session, and nothing has been sent that a new one would repeat.
      if (reused && retries > 0) return this.ready(retries - 1);
      const message = `the integration ${name} is down: ${plainCause(error)}`;
      const fix =
        fixFor(error, name, launch) ?? "The next call starts it again; `mastbound doctor` says more";
      throw new MastboundError("integration_down", message, `${fix}.`);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#connections.map((connection) => connection.close()));
  }

  #connect() {
    const { name, pin, site } = this.#setting;
    if (this.#current?.connection.usable) {
      // A person's own edit takes no lock.
      if (hasCode(pin)) this.#recheck(this.#current.connection);
      return this.#current;
    }
    if (this.#closed) throw stopped(name);
    const start = this.#approvedStart();
    const [launch, lock] = [start.launch(), lockFor(name, site, start, () => this.#approvedStart())];
    const onListChanged = () => {
      this.#listing = undefined;
    };
    const { era, transport } = pin;
    const connection = new Connection({
      launch,
      lock,
      era,
      transport,
      timeout: START_TIMEOUT,
      onListChanged,
    });
    this.#listing = undefined;
    this.#connections = [...this.#connections.filter(({ closed }) => !closed), connection];
    this.#current = { connection, opened: connection.open() };
    return this.#current;
  }

  #recheck(connection: Connection): void {
    try {
      this.#approvedStart();
    } catch (error) {
      connection.retire();
      throw error;
    }
  }

  /** Throws if its code in the workspace is not what is pinned. */
  #approvedStart(): Start {
    const { name, launch, site, pin, log } = this.#setting;
    try {
      return startAsApproved(name, launch, site, pin.code, this.#digests);
    } catch (error) {
      if (error instanceof UnapprovedCode) log(`${error.message}: ${error.listed}. ${error.hint}`);
      throw error;
    }
  }

  async #list(connection: Connection): Promise<Pin> {
    const { pin } = this.#setting;
    const secrets = this.#secrets();
    const list = async (kind: "tools" | "prompts") =>
      (await listDefinitions(connection, kind, secrets)).definitions;
    return {
      source: pin.source,
      era: connection.era,
      tools: await list("tools"),
      // With none pinned, none can be used, and a list that hangs would hold up the tools.
      prompts: Object.keys(pin.prompts ?? {}).length > 0 ? await list("prompts") : undefined,
      resources: connection.capabilities.resources && {},
    };
  }

  /** Sends a call. One that provably did not reach the tool is sent once more, if the tool is still the same. */
  async #act(connection: Connection, call: CheckedCall, options: ActOptions, retries = 1): Promise<Outcome> {
    const { name, launch, log } = this.#setting;
    if (options.signal?.aborted) return { kind: "lost", reason: "it was cancelled", undone: true };
    try {
      const result = await connection.request(...requestFor(call), options, call.definition);
      return { kind: "result", result };
    } catch (error) {
      if (options.signal?.aborted) return { kind: "lost", reason: "it was cancelled" };
      if (error instanceof ProtocolError) return { kind: "error", code: error.code, message: error.message };
      log(`${name} failed during a call: ${fullCause(error, connection.stderr, this.#secrets())}`);
      if (breaksConnection(error)) connection.retire();
      if (error instanceof SessionLost && retries > 0) {
        const renewed = await this.ready().catch(() => undefined);
        if (renewed && sameJson(definitionIn(renewed.live, call.tool, call.args), call.definition))
          return this.#act(renewed.connection, call, options, retries - 1);
      }
      const fix = error instanceof UnapprovedCode ? error.hint : fixFor(error, name, launch);
      const cause = `the integration ${name} gave no result: ${plainCause(error)}`;
      return {
        kind: "lost",
        reason: fix ? `${cause}. ${fix}` : cause,
        ...(changedNothing(error) && { undone: true }),
      };
    }
  }

  #secrets(): Secrets {
    return secretsNow(this.#setting.launch, this.#setting.secrets);
  }

  /** The same options, with tokens kept out of progress text. */
  #discreet(options: ActOptions): ActOptions {
    const { onProgress } = options;
    if (onProgress === undefined) return options;
    const hidden = (text?: string) => text && redactText(text, secretsNow(this.#setting.launch));
    return {
      ...options,
      onProgress: (progress) => onProgress({ ...progress, message: hidden(progress.message) }),
    };
  }
}

/** Whether a server takes code from the workspace. */
export function hasCode({ code = {} }: Pin): boolean {
  return Object.keys(code).length > 0;
}

/** The error for a call to a server that Mastbound has closed. */
export function stopped(name: string): MastboundError {
  const message = `Mastbound stopped ${name} before the call was sent`;
  return new MastboundError("integration_down", message, "Make the call again.");
}

function requestFor({ tool, args }: CheckedCall): [string, JsonObject] {
  if (tool === READ_RESOURCE) return [tool, { uri: args.uri ?? null }];
  if (tool === COMPLETE) return [tool, args];
  if (tool === GET_PROMPT) return [tool, { name: args.name ?? null, arguments: args.arguments ?? {} }];
  return ["tools/call", { name: tool, arguments: args }];
}
