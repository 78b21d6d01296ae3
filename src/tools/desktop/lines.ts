import type { Socket } from "node:net";
import { MastboundError } from "../../core/base/errors.js";
import { LIMITS } from "./protocol.js";

const NEWLINE = 10;

/** How long a guest may take over one reply. */
const LONGEST_REPLY = 30_000;

interface PendingReply {
  readonly resolve: (line: string) => void;
  readonly reject: (error: Error) => void;
}

/** A failure of the guest's, in our words alone. */
export function guestFault(what: string): MastboundError {
  const message = `the cell ${what}, so it was destroyed with all that was done in it`;
  return new MastboundError("integration_down", message, "Check its snapshot with `mastbound cell status`.");
}

/** The connection to a guest, which may send one bounded line per request. Anything else closes it. */
export class GuestLine {
  readonly #socket: Socket;
  #asked?: PendingReply;
  #chunks: Buffer[] = [];
  #size = 0;
  #fault?: Error;

  constructor(socket: Socket) {
    this.#socket = socket;
    const stopped = () => this.#end("stopped");
    socket.on("data", (chunk: Buffer) => this.#take(chunk));
    socket.on("error", stopped).on("close", stopped);
  }

  /** Whether nothing more can be asked. */
  get ended(): boolean {
    return this.#fault !== undefined;
  }

  /** Sends a line, and returns the reply. */
  async ask(line: string, patience = LONGEST_REPLY): Promise<string> {
    if (this.#fault) throw this.#fault;
    const timer = setTimeout(() => this.#end(`gave no answer in ${patience / 1000}s`), patience);
    return new Promise<string>((resolve, reject) => {
      this.#asked = { resolve, reject };
      this.#socket.write(`${line}\n`);
    }).finally(() => clearTimeout(timer));
  }

  close(): void {
    this.#end("was closed");
  }

  #take(chunk: Buffer): void {
    const asked = this.#asked;
    const end = chunk.indexOf(NEWLINE);
    this.#size += chunk.length;
    this.#chunks.push(chunk);
    if (asked === undefined || (end >= 0 && end < chunk.length - 1)) {
      this.#end("spoke without being asked");
    } else if (this.#size > LIMITS.bytes) {
      this.#end(`said more than ${LIMITS.bytes / 1024} KiB at once`);
    } else if (end >= 0) {
      asked.resolve(Buffer.concat(this.#chunks).toString("utf8").trimEnd());
      this.#asked = undefined;
      this.#chunks = [];
      this.#size = 0;
    }
  }

  #end(what: string): void {
    this.#fault ??= guestFault(what);
    this.#asked?.reject(this.#fault);
    this.#socket.destroy();
  }
}
