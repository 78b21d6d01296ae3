import { isUtf8 } from "node:buffer";
import type { Readable, Writable } from "node:stream";
import { type JSONRPCMessage, ProtocolErrorCode, type Transport } from "@modelcontextprotocol/server";
import type { MastboundError } from "../../core/base/errors.js";
import { isLongNumber } from "../../core/base/json-text.js";
import {
  MESSAGE_BYTES,
  MESSAGE_VALUES,
  NESTING_LEVELS,
  nestsDeeperThan,
  notUtf8,
  tooDeep,
  tooLarge,
  tooManyValues,
} from "../../core/base/limits.js";
import { BACKLOG_BYTES, isProgress } from "../../platform/backlog.js";
import { JsonGauge } from "../../platform/json-gauge.js";
import { maskedText, maskOf, unmaskedText } from "../../platform/number-mask.js";

/** A message's own levels, above its arguments or its structured content. */
const ENVELOPE_LEVELS = 2;

/** How many bytes may wait for a server that does not read, before more messages to it fail. */
const UNREAD_BYTES = 10 * MESSAGE_BYTES;

const NEWLINE = 10;
const EDGE = 256;
const ID = String.raw`"id"\s*:\s*(-?\d+|"(?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*")`;
const PLAIN_MEMBER = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"`;
const ID_FIRST = new RegExp(String.raw`^\s*\{\s*(?:${PLAIN_MEMBER}\s*,\s*)*${ID}`);
const ID_LAST = new RegExp(String.raw`,\s*${ID}\s*(?:,\s*${PLAIN_MEMBER}\s*)*\}\s*$`);

/** A message that was past a limit, or not UTF-8. Its id is known if it stood at either end, as every SDK puts it. */
export interface OverLimit {
  readonly error: MastboundError;
  readonly id?: string | number;
}

/**
 * MCP's stdio framing. The SDK's own closes the connection on a long message and sets no limit on nesting;
 * this one refuses that message alone, and says which it was. Long numbers are masked as they come in, and unmasked as they go out.
 */
export class LineTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onoverlimit?: (refused: OverLimit) => void;

  readonly #input: Readable;
  readonly #output: Writable;
  readonly #peer: "client" | "server";
  /** The methods of the notifications without parameters that still wait to be written. */
  readonly #unsent = new Set<string>();
  #chunks: Buffer[] = [];
  #size = 0;
  #closed = false;

  constructor(input: Readable, output: Writable, peer: "client" | "server" = "server") {
    this.#peer = peer;
    this.#input = input;
    this.#output = output;
  }

  async start(): Promise<void> {
    const end = () => void this.close();
    this.#input.on("data", (chunk: Buffer) => this.#take(chunk));
    this.#input.on("end", end).on("error", end);
    this.#output.on("error", end).on("drain", () => this.#input.resume());
  }

  /** A peer would close the connection on a long message too, so a long result goes as an error. */
  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#closed) throw new Error("the connection is closed");
    const backlog = this.#output.writableLength;
    if (backlog > BACKLOG_BYTES) {
      if (isProgress(message)) return;
      // A client's next requests wait. A server's output is always read: it may be unable to read until it has written.
      if (this.#peer === "client") this.#input.pause();
      else if (backlog > UNREAD_BYTES) throw new Error("it has stopped reading its input");
    }
    const line = Buffer.from(`${unmaskedText(JSON.stringify(message))}\n`);
    if (!("id" in message) && "method" in message && message.params === undefined)
      return this.#notify(message.method, line);
    if (line.length <= MESSAGE_BYTES) return void this.#output.write(line);
    if ("method" in message) throw tooLarge("the message", MESSAGE_BYTES);
    const why = `The request was served, but ${tooLarge("its answer", MESSAGE_BYTES).message}.`;
    const error = { code: ProtocolErrorCode.InternalError, message: why };
    this.#output.write(`${unmaskedText(JSON.stringify({ jsonrpc: "2.0", id: message.id, error }))}\n`);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.onclose?.();
  }

  /** Writes a notification such as a changed list, unless the same one is still waiting. */
  #notify(method: string, line: Buffer): void {
    if (this.#unsent.has(method)) return;
    this.#unsent.add(method);
    this.#output.write(line, () => this.#unsent.delete(method));
  }

  #take(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#hold(chunk.subarray(start, end));
      this.#finishLine();
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  #hold(part: Buffer): void {
    this.#chunks.push(part);
    this.#size += part.length;
    if (this.#size <= MESSAGE_BYTES) return;
    const held = Buffer.concat(this.#chunks);
    this.#chunks = [Buffer.concat([held.subarray(0, EDGE), held.subarray(-EDGE)])];
  }

  #finishLine(): void {
    const bytes = Buffer.concat(this.#chunks);
    const line = bytes.toString();
    const size = this.#size;
    this.#chunks = [];
    this.#size = 0;
    if (this.#closed) return;
    if (size > MESSAGE_BYTES) {
      this.onoverlimit?.({ error: tooLarge("the message", MESSAGE_BYTES), id: idAtEdge(line) });
      return;
    }
    if (size > MESSAGE_VALUES && JsonGauge.of(bytes).values > MESSAGE_VALUES) {
      const id = idAtEdge(line.slice(0, EDGE) + line.slice(-EDGE));
      this.onoverlimit?.({ error: tooManyValues("the message", MESSAGE_VALUES), id });
      return;
    }
    const message = parsed(line);
    if (message === undefined) return;
    const id = "id" in message && typeof message.id !== "object" ? message.id : undefined;
    if (!isUtf8(bytes)) {
      // A notification or a line of a log has no request to fail.
      if (id !== undefined) this.onoverlimit?.({ error: notUtf8("the message"), id });
    } else if (nestsDeeperThan(message, NESTING_LEVELS + ENVELOPE_LEVELS)) {
      this.onoverlimit?.({ error: tooDeep("the message"), id });
    } else {
      this.onmessage?.(message);
    }
  }
}

/** Servers print banners on standard output, so what is not JSON is skipped. The SDK checks the shape of the rest. */
function parsed(line: string): JSONRPCMessage | undefined {
  try {
    const message = JSON.parse(maskedText(line));
    return typeof message === "object" && message !== null ? message : undefined;
  } catch {
    return undefined;
  }
}

function idAtEdge(edges: string): string | number | undefined {
  const id = (ID_FIRST.exec(edges) ?? ID_LAST.exec(edges))?.[1];
  if (id === undefined) return undefined;
  return id.startsWith('"') ? String(JSON.parse(id)) : isLongNumber(id) ? maskOf(id) : Number(id);
}
