import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
} from "@modelcontextprotocol/client";
import { codeOf, type MastboundError, messageOf } from "../../base/errors.js";
import { MESSAGE_BYTES, NESTING_LEVELS, nestsDeeperThan, tooDeep, tooLarge } from "../../base/limits.js";
import { packageVersion } from "../../base/version.js";
import type { Launch } from "../../config/integration.js";
import type { Pin } from "../../config/lock.js";
import type { ActOptions } from "../../config/toolbox.js";
import { jsonObject } from "../../config/values.js";
import { isObject, type JsonObject } from "../../gate/json.js";
import { type Child, startChild } from "./child.js";
import { httpTransport } from "./http.js";
import { LineTransport } from "./lines.js";

const LONGEST_TIMER = 2 ** 31 - 1;
const LAST_WORDS = 100;

/** How to connect. */
export interface Dialling {
  readonly launch: Launch;
  readonly era: Pin["era"] | "auto";
  readonly timeout: number;
  readonly onListChanged?: () => void;
}

/** An open connection to one server. It offers the server nothing: no sampling, roots or elicitation. */
export class Connection {
  readonly #dialling: Dialling;
  readonly #client: Client;
  /** Errors that we made ourselves, by the mark that they travel under. */
  readonly #limits = new WeakMap<object, MastboundError>();
  #starting?: Promise<Child>;
  #child?: Child;
  #overLimit?: MastboundError;
  #closed = false;

  constructor(dialling: Dialling) {
    const { era, onListChanged } = dialling;
    const watch = onListChanged && { autoRefresh: false, debounceMs: 0, onChanged: onListChanged };
    this.#dialling = dialling;
    this.#client = new Client(
      { name: "mastbound", version: packageVersion() },
      {
        versionNegotiation: { mode: era === "legacy" ? "legacy" : "auto" },
        inputRequired: { autoFulfill: false },
        listChanged: watch && { tools: watch, prompts: watch },
      },
    );
    this.#client.onclose = () => void this.close();
  }

  get closed(): boolean {
    return this.#closed;
  }

  get era(): Pin["era"] {
    return this.#client.getProtocolEra() === "modern" ? "modern" : "legacy";
  }

  get capabilities() {
    return this.#client.getServerCapabilities() ?? {};
  }

  /** The end of the server's standard error. */
  get stderr(): string {
    return this.#child?.stderr() ?? "";
  }

  async open(): Promise<void> {
    const { launch, timeout } = this.#dialling;
    const tooLong = () => this.#giveUp(tooLarge("the message", MESSAGE_BYTES));
    await this.#client.connect(
      launch.kind === "http" ? httpTransport(launch, tooLong) : await this.#stdio(launch),
      { timeout },
    );
  }

  /** Sends a request, and gives the result with every field that the server put in it. */
  async request(
    method: string,
    params: JsonObject,
    options: ActOptions,
    definition?: JsonObject,
  ): Promise<JsonObject> {
    const sending = {
      timeout: Math.min(options.timeout, LONGEST_TIMER),
      signal: options.signal,
      onprogress: options.onProgress,
    };
    try {
      const toolDefinition = this.#mirroring(definition);
      const result = toolDefinition
        ? jsonObject.parse(
            await this.#client.callTool(
              { ...params, name: String(params.name) },
              { ...sending, toolDefinition },
            ),
          )
        : await this.#client.request({ method, params }, jsonObject, sending);
      if (nestsDeeperThan(result, NESTING_LEVELS + 1)) throw tooDeep("the message");
      return result;
    } catch (error) {
      const mark = error instanceof ProtocolError ? Object(error.data) : {};
      throw this.#limits.get(mark) ?? this.#overLimit ?? error;
    }
  }

  async close(): Promise<void> {
    if (!this.#closed) {
      this.#closed = true;
      await this.#client.close().catch(() => {});
    }
    await (await this.#starting?.catch(() => undefined))?.stop();
  }

  async #stdio(launch: Extract<Launch, { kind: "stdio" }>): Promise<LineTransport> {
    this.#starting = startChild(launch);
    this.#child = await this.#starting;
    const transport = new LineTransport(this.#child.stdout, this.#child.stdin);
    transport.onoverlimit = ({ error, id }) => {
      if (id === undefined) return this.#giveUp(error);
      const data = {};
      this.#limits.set(data, error);
      transport.onmessage?.({
        jsonrpc: "2.0",
        id,
        error: { code: ProtocolErrorCode.InternalError, message: "", data },
      });
    };
    // A descendant may keep the pipe open after the server has gone.
    void this.#child.exited.then(() => sleep(LAST_WORDS)).then(() => transport.close());
    return transport;
  }

  /** With no id to fail, the only way to fail the right request is to fail them all. */
  #giveUp(error: MastboundError): void {
    this.#overLimit = error;
    void this.close();
  }

  /** A 2026 HTTP server may want arguments repeated as headers, which only the SDK's `callTool` does. */
  #mirroring(definition: JsonObject | undefined) {
    const { name, inputSchema } = definition ?? {};
    if (this.#dialling.launch.kind !== "http" || this.era !== "modern" || !isObject(inputSchema))
      return undefined;
    const mirrors = JSON.stringify(inputSchema).includes('"x-mcp-header"');
    return mirrors
      ? { name: String(name), inputSchema: { ...inputSchema, type: "object" as const } }
      : undefined;
  }
}

/** What went wrong, in words that take nothing from the server. */
export function plainCause(error: unknown): string {
  if (codeOf(error) === "ENOENT") return "its command or its folder was not found";
  if (codeOf(error) === "EACCES") return "its command may not be run";
  if (!(error instanceof SdkError))
    return error instanceof ProtocolError ? "it refused to connect" : "it could not be reached";
  if (error.code === SdkErrorCode.RequestTimeout) return "it did not answer in time";
  if (error.code === SdkErrorCode.ConnectionClosed) return "it stopped";
  if (error.code === SdkErrorCode.UnsupportedResultType) return "it asked for input, which is not passed on";
  return "status" in error && typeof error.status === "number"
    ? `it answered HTTP ${error.status}`
    : "it gave no usable answer";
}

/** What went wrong, with the server's own words. For the operator alone. */
export function fullCause(error: unknown, connection: Connection): string {
  const cause = error instanceof Error && error.cause !== undefined ? `: ${messageOf(error.cause)}` : "";
  const stderr = connection.stderr.trim().split("\n").slice(-6).join(" | ").slice(-600);
  return `${messageOf(error).slice(0, 300)}${cause}${stderr && `. It wrote: ${stderr}`}`;
}
