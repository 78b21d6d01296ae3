import { ProtocolError, SdkError } from "@modelcontextprotocol/client";
import { MastboundError } from "../../base/errors.js";
import type { Launch } from "../../config/integration.js";
import { definitionIn, GET_PROMPT, type Pin, READ_RESOURCE } from "../../config/lock.js";
import { redactText, type Secrets } from "../../config/redaction.js";
import type { ActOptions, LiveTool, Outcome } from "../../config/toolbox.js";
import type { JsonObject } from "../../gate/json.js";
import { Connection, fullCause, plainCause } from "./connection.js";
import { listDefinitions } from "./definitions.js";

const START_TIMEOUT = 40_000;

/** A server that changes its definitions without saying so is found out after this long. */
const LISTING_LIFE = 30_000;

/** What an upstream needs to know. */
export interface UpstreamSetting {
  readonly name: string;
  readonly launch: Launch;
  readonly pin: Pin;
  readonly secrets: Secrets;
  readonly clock: () => number;
  /** For the operator. */
  readonly log: (line: string) => void;
}

/** One integration's server. It is started when it is needed, and again after it has stopped. */
export class Upstream {
  readonly #setting: UpstreamSetting;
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
      act: (checked, options) => this.#act(connection, tool, checked, options, definition),
    };
  }

  /** A running server, and its definitions as it gives them now. */
  async ready(retries = 1): Promise<{ connection: Connection; live: Pin }> {
    const { name, clock, log, secrets } = this.#setting;
    const reused = this.#current?.connection.closed === false && this.#listing !== undefined;
    const { connection, opened } = this.#connect();
    try {
      await opened;
      if (this.#listing === undefined || clock() - this.#listing.at > LISTING_LIFE) {
        this.#listing = { at: clock(), live: this.#list(connection) };
      }
      return { connection, live: await this.#listing.live };
    } catch (error) {
      log(`${name} is down: ${redactText(fullCause(error, connection), secrets)}`);
      void connection.close();
      // An old connection may only have lost its session, and nothing has been sent that a new one would repeat.
      if (reused && retries > 0) return this.ready(retries - 1);
      const message = `the integration ${name} is down: ${error instanceof MastboundError ? error.message : plainCause(error)}`;
      throw new MastboundError(
        "integration_down",
        message,
        "The next call starts it again; `mastbound doctor` says more.",
      );
    }
  }

  async close(): Promise<void> {
    await this.#current?.connection.close();
  }

  #connect() {
    if (this.#current?.connection.closed === false) return this.#current;
    const { launch, pin } = this.#setting;
    const onListChanged = () => {
      this.#listing = undefined;
    };
    const connection = new Connection({ launch, era: pin.era, timeout: START_TIMEOUT, onListChanged });
    this.#listing = undefined;
    this.#current = { connection, opened: connection.open() };
    return this.#current;
  }

  async #list(connection: Connection): Promise<Pin> {
    const { pin, secrets } = this.#setting;
    return {
      source: pin.source,
      era: connection.era,
      tools: await listDefinitions(connection, "tools", secrets),
      // Prompts are secondary: a server that cannot list them still serves its tools.
      prompts: await listDefinitions(connection, "prompts", secrets).catch(() => undefined),
      resources: connection.capabilities.resources && {},
    };
  }

  async #act(
    connection: Connection,
    tool: string,
    args: JsonObject,
    options: ActOptions,
    definition?: JsonObject,
  ): Promise<Outcome> {
    const { name, log, secrets } = this.#setting;
    try {
      const result = await connection.request(...requestFor(tool, args), options, definition);
      return { kind: "result", result };
    } catch (error) {
      if (options.signal?.aborted) return { kind: "lost", reason: "the client cancelled it" };
      if (error instanceof ProtocolError) return { kind: "error", code: error.code, message: error.message };
      if (error instanceof MastboundError)
        return { kind: "lost", reason: `${name} answered, but ${error.message}` };
      log(`${name} failed during a call: ${redactText(fullCause(error, connection), secrets)}`);
      // An HTTP failure may mean that the server has forgotten our session.
      if (!(error instanceof SdkError) || "status" in error) void connection.close();
      return { kind: "lost", reason: `the integration ${name} gave no result: ${plainCause(error)}` };
    }
  }
}

function requestFor(tool: string, args: JsonObject): [string, JsonObject] {
  if (tool === READ_RESOURCE) return [tool, { uri: args.uri ?? null }];
  if (tool === GET_PROMPT) return [tool, { name: args.name ?? null, arguments: args.arguments ?? {} }];
  return ["tools/call", { name: tool, arguments: args }];
}
