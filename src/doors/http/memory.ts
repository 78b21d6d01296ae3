// Bounds the memory that the bodies of all requests in progress take together.
import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { finished } from "node:stream";
import { getHeapStatistics } from "node:v8";
import { MastboundError } from "../../core/base/errors.js";

/** The part of the heap that requests may fill. */
const HEAP_SHARE = 0.6;

/** One request's part of the memory. */
export interface MemoryClaim {
  /** Claims this many more bytes, or throws. */
  readonly grow: (bytes: number) => void;
  readonly release: () => void;
}

/** The memory for requests. One person may use at most as much as stays free, so that they cannot crowd others out. */
export class RequestMemory {
  readonly #held = new Map<string, number>();
  #free: number;

  constructor(bytes = getHeapStatistics().heap_size_limit * HEAP_SHARE) {
    this.#free = Math.floor(bytes);
  }

  /** An empty claim for a request of the person with this id. */
  claim(person: string): MemoryClaim {
    let size = 0;
    const change = (bytes: number) => {
      const held = (this.#held.get(person) ?? 0) + bytes;
      if (held === 0) this.#held.delete(person);
      else this.#held.set(person, held);
      this.#free -= bytes;
      size += bytes;
    };
    return {
      grow: (bytes) => {
        if ((this.#held.get(person) ?? 0) + bytes > this.#free + size) {
          const message = "the server has no memory left for this request, and did nothing";
          throw new MastboundError(
            "too_many_tries",
            message,
            "Send it again, with fewer large ones at once.",
          );
        }
        change(bytes);
      },
      release: () => change(-size),
    };
  }
}

/** Releases a claim once its reply is sent or its socket closes. A reply queued behind another gets no close event. */
export function releaseWhenSent(claim: MemoryClaim, reply: ServerResponse, socket: Socket): void {
  const release = () => {
    for (const stop of watches) stop();
    claim.release();
  };
  const watches = [reply, socket].map((stream) => finished(stream, release));
}
