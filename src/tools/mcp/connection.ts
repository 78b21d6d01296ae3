import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  ProtocolError,
  ProtocolErrorCode,
  type RequestId,
  SdkError,
  SdkErrorCode,
  type Transport,
} from "@modelcontextprotocol/client";
import type { Launch } from "../../config/integration.js";
import type { Pin } from "../../config/lock.js";
import { jsonObject } from "../../config/values.js";
import type { MastboundError } from "../../core/base/errors.js";
import { NESTING_LEVELS, nestsDeeperThan, tooDeep } from "../../core/base/limits.js";
import { isObject, type JsonObject } from "../../core/gate/json.js";
import type { ActOptions } from "../../core/ports.js";
import { masked, unmasked } from "../../platform/number-mask.js";
import { packageVersion } from "../../platform/version.js";
import { type Child, startChild } from "./child.js";
import { SessionLost, statusOf, unwrapped } from "./failures.js";
import { httpTransport, sseTransport } from "./http.js";
import { LineTransport } from "./lines.js";
import type { ServerLock } from "./start/server-lock.js";

const LONGEST_TIMER = 2 ** 31 - 1;
const LAST_WORDS = 100;
const NOT_FOUND = 404;

/** The options for connecting to a server. */
export interface ConnectOptions {
  readonly launch: Launch;
  readonly era: Pin["era"] | "auto";
  readonly transport?: Pin["transport"];
  readonly timeout: number;
  readonly onListChanged?: () => void;
  /** Given for a server that may take code from the workspace. It then says what to launch. */
  readonly lock?: ServerLock;
}

/** An open connection to one server. It offers the server nothing: no sampling, roots or elicitation. */
export class Connection {
  readonly #connectOptions: ConnectOptions;
  readonly #client: Client;
  /** Errors that we made ourselves, by the mark that they travel under. */
  readonly #ours = new WeakMap<object, Error>();
  #starting?: Promise<Child>;
  #child?: Child;
  #overLimit?: MastboundError;
  #inFlight = 0;
  #retired = false;
  #closed = false;

  constructor(connectOptions: ConnectOptions) {
    const { era, onListChanged } = connectOptions;
    const watch = onListChanged && { autoRefresh: false, debounceMs: 0, onChanged: onListChanged };
    this.#connectOptions = connectOptions;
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

  /** Whether it still takes new requests. */
  get usable(): boolean {
    return !this.#closed && !this.#retired;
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

  open(): Promise<void> {
    const { launch, lock } = this.#connectOptions;
    return lock ? lock.starting((checked) => this.#open(checked)) : this.#open(launch);
  }

  async #open(launch: Launch): Promise<void> {
    const { timeout } = this.#connectOptions;
    const transport = launch.kind === "http" ? this.#http(launch) : await this.#stdio(launch);
    // The SDK's timeout does not cover the wait for an SSE server's first event.
    const ended = new AbortController();
    const late = sleep(timeout, undefined, { signal: ended.signal }).then(() => {
      throw new SdkError(SdkErrorCode.RequestTimeout, "Request timed out");
    });
    try {
      await Promise.race([this.#client.connect(transport, { timeout }), late]);
    } catch (error) {
      throw unwrapped(error);
    } finally {
      ended.abort();
    }
  }

  /** Sends a request, and returns the result with every field that the server put in it. */
  request(
    method: string,
    params: JsonObject,
    options: ActOptions,
    definition?: JsonObject,
  ): Promise<JsonObject> {
    const send = () => this.#request(method, params, options, definition);
    return this.#connectOptions.lock?.serving(send, options.signal) ?? send();
  }

  async #request(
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
    if (this.#closed) throw new SessionLost("it had stopped");
    const inSession =
      this.#client.transport?.sessionId !== undefined || this.#connectOptions.transport === "sse";
    this.#inFlight += 1;
    try {
      const toolDefinition = this.#mirroring(definition);
      const result = toolDefinition
        ? jsonObject.parse(
            await this.#client.callTool(
              { ...masked(params), name: String(params.name) },
              { ...sending, toolDefinition },
            ),
          )
        : await this.#client.request({ method, params: masked(params) }, jsonObject, sending);
      if (nestsDeeperThan(result, NESTING_LEVELS + 1)) throw tooDeep("the message");
      return unmasked(result);
    } catch (error) {
      if (inSession && statusOf(error) === NOT_FOUND) throw new SessionLost("it has lost the session");
      const mark = error instanceof ProtocolError ? Object(error.data) : {};
      throw this.#ours.get(mark) ?? this.#overLimit ?? error;
    } finally {
      this.#inFlight -= 1;
      if (this.#retired) this.retire();
    }
  }

  /** Closes it once the requests in flight have ended, so that one failure does not cut the others off. */
  retire(): void {
    this.#retired = true;
    if (this.#inFlight === 0) void this.close();
  }

  async close(): Promise<void> {
    const { lock } = this.#connectOptions;
    if (!this.#closed) {
      this.#closed = true;
      lock?.beforeStop();
      await this.#client.close().catch(() => {});
    }
    await (await this.#starting?.catch(() => undefined))?.stop();
    lock?.release();
  }

  #http(launch: Extract<Launch, { kind: "http" }>): Transport {
    const onRefused = (error: MastboundError) => this.#giveUp(error);
    if (this.#connectOptions.transport === "sse") return sseTransport(launch, onRefused);
    const transport = httpTransport(launch, {
      onRefused,
      onStreamEnd: (id) =>
        this.#fail(transport, id, new SdkError(SdkErrorCode.ConnectionClosed, "The stream ended")),
    });
    return transport;
  }

  async #stdio(launch: Extract<Launch, { kind: "stdio" }>): Promise<LineTransport> {
    const { enclosure, proxy } = launch;
    this.#starting = enclosure
      ? import("./confined-child.js").then(({ startConfinedChild }) => startConfinedChild(launch, enclosure))
      : proxy
        ? import("./proxied-child.js").then(({ startProxiedChild }) => startProxiedChild(launch, proxy))
        : startChild(launch);
    this.#child = await this.#starting;
    this.#connectOptions.lock?.watch(this.#child.family, () => void this.close());
    const transport = new LineTransport(this.#child.stdout, this.#child.stdin);
    transport.onoverlimit = ({ error, id }) =>
      id === undefined ? this.#giveUp(error) : this.#fail(transport, id, error);
    // A descendant may keep the pipe open after the server has gone.
    void this.#child.exited.then(() => sleep(LAST_WORDS)).then(() => transport.close());
    return transport;
  }

  /** Fails one request, unless it has had its answer. */
  #fail(transport: Transport, id: RequestId, error: Error): void {
    const data = {};
    this.#ours.set(data, error);
    const code = ProtocolErrorCode.InternalError;
    transport.onmessage?.({ jsonrpc: "2.0", id, error: { code, message: error.message, data } });
  }

  /** Fails every request and closes the connection, when an error cannot be matched to one request's id. */
  #giveUp(error: MastboundError): void {
    this.#overLimit = error;
    void this.close();
  }

  /** A 2026 HTTP server may want arguments repeated as headers, which only the SDK's `callTool` does. */
  #mirroring(definition: JsonObject | undefined) {
    const { name, inputSchema } = definition ?? {};
    if (this.#connectOptions.launch.kind !== "http" || this.era !== "modern" || !isObject(inputSchema))
      return undefined;
    const mirrors = JSON.stringify(inputSchema).includes('"x-mcp-header"');
    return mirrors
      ? { name: String(name), inputSchema: { ...inputSchema, type: "object" as const } }
      : undefined;
  }
}
