// A server may keep state for each connection, as a browser does, so two people never share one.
import { setTimeout as sleep } from "node:timers/promises";
import { MastboundError } from "../../core/base/errors.js";
import { type JsonObject, sameJson } from "../../core/gate/json.js";
import type { LiveTool } from "../../core/ports.js";
import { mayLoad } from "./start/loadable.js";
import { hasCode, stopped, Upstream, type UpstreamSetting } from "./upstream.js";

/** How many people can be connected to one integration at a time, in one process. */
export const MOST_OWNERS = 16;
const IDLE_LIFE = 30 * 60_000;
const SWEEP_INTERVAL = 60_000;
/** How long a connection is kept after its last use at the least, since the gate may be deciding a call to it. */
const GRACE = 5000;
const POLL = 100;
const MOST_POLLS = 300;

interface Slot {
  readonly upstream: Upstream;
  busy: number;
  usedAt: number;
}

/** One integration's connections: one for each person who uses it. */
export class OwnedUpstreams {
  readonly #setting: UpstreamSetting;
  readonly #slots = new Map<string, Slot>();
  readonly #closing = new Set<Promise<void>>();
  /** One that was started ahead of any call. The first person takes it. */
  #spare?: Upstream;
  /** Set once there has been a second person. A single user's server keeps its state for as long as the process runs. */
  #sweeper?: NodeJS.Timeout;
  #closed = false;

  constructor(setting: UpstreamSetting) {
    this.#setting = setting;
  }

  async reach(owner: string, tool: string, args: JsonObject): Promise<LiveTool> {
    let slot = this.#slotOf(owner);
    for (let polls = 0; slot === undefined; polls += 1) {
      if (polls === MOST_POLLS) throw crowded(this.#setting.name);
      await sleep(POLL);
      slot = this.#slotOf(owner);
    }
    const own = slot;
    const { definition, act } = await this.#using(own, () => own.upstream.reach(tool, args));
    return {
      definition,
      loads: (place) => mayLoad(this.#setting.pin.code ?? {}, this.#setting.site.folder, place),
      act: async (checked, options) => {
        if (this.#slots.get(owner) === own) return this.#using(own, () => act(checked, options));
        // The connection went to someone else while the call was being decided.
        const again = await this.reach(owner, tool, args).catch(() => undefined);
        if (again && sameJson(again.definition, definition)) return again.act(checked, options);
        return { kind: "lost", reason: stopped(this.#setting.name).message, undone: true };
      },
    };
  }

  async warm(): Promise<void> {
    // The start of one with code in the workspace holds edits up, so it waits until it is needed.
    if (this.#slots.size > 0 || hasCode(this.#setting.pin)) return;
    this.#spare ??= new Upstream(this.#setting);
    await this.#spare.ready();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#sweeper);
    for (const owner of this.#slots.keys()) this.#drop(owner);
    await Promise.all([this.#spare?.close(), ...this.#closing]);
  }

  /**
   * Returns the owner's connection, replacing the least recently used one if needed. Undefined while all are
   * in use.
   */
  #slotOf(owner: string): Slot | undefined {
    if (this.#closed) throw stopped(this.#setting.name);
    const known = this.#slots.get(owner);
    if (known) return known;
    if (this.#slots.size === MOST_OWNERS) {
      const [longest] = this.#idleFor(GRACE);
      if (longest === undefined) return undefined;
      this.#drop(longest);
    }
    if (this.#slots.size > 0) this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_INTERVAL).unref();
    const slot = {
      upstream: this.#spare ?? new Upstream(this.#setting),
      busy: 0,
      usedAt: this.#setting.clock(),
    };
    this.#spare = undefined;
    this.#slots.set(owner, slot);
    return slot;
  }

  async #using<T>(slot: Slot, work: () => Promise<T>): Promise<T> {
    slot.busy += 1;
    try {
      return await work();
    } finally {
      slot.busy -= 1;
      slot.usedAt = this.#setting.clock();
    }
  }

  #sweep(): void {
    for (const owner of this.#idleFor(IDLE_LIFE)) this.#drop(owner);
  }

  /** The owners who have not used their connection for this long, the longest first. */
  #idleFor(time: number): string[] {
    const before = this.#setting.clock() - time;
    return [...this.#slots]
      .filter(([, { busy, usedAt }]) => busy === 0 && usedAt <= before)
      .sort(([, a], [, b]) => a.usedAt - b.usedAt)
      .map(([owner]) => owner);
  }

  #drop(owner: string): void {
    const closing = this.#slots.get(owner)?.upstream.close();
    this.#slots.delete(owner);
    if (closing === undefined) return;
    this.#closing.add(closing);
    const forget = () => this.#closing.delete(closing);
    void closing.then(forget, forget);
  }
}

function crowded(name: string): MastboundError {
  return new MastboundError(
    "integration_down",
    `${MOST_OWNERS} other people are using the integration ${name}, which is the limit`,
    "Make the call again later. If it keeps nothing between calls, an admin can give it `shared: true`.",
  );
}
