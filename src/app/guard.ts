import { messageOf } from "../base/errors.js";
import type { Machine } from "../config/machine.js";
import type { CurrentPolicy } from "../config/policy.js";
import { Guard } from "../guard/guard.js";
import type { Ledger } from "../ledger/ledger.js";
import { McpToolbox } from "../tools/mcp/toolbox.js";
import { lazyBuiltIns } from "./built-ins.js";
import { ledgerOf, localAdmin } from "./ledger.js";
import { Notices } from "./notices.js";

/** A guard for a bare connection, with its servers and its ledger. */
export class GuardedConnection {
  readonly toolbox: McpToolbox;
  readonly #machine: Machine;
  readonly #policy: CurrentPolicy;
  readonly #log: (line: string) => void;
  readonly #notices: Notices;
  #opening?: Promise<{ guard: Guard; ledger: Ledger }>;

  constructor(machine: Machine, policy: CurrentPolicy, log: (line: string) => void) {
    this.toolbox = new McpToolbox(Date.now, log);
    this.#machine = machine;
    this.#policy = policy;
    this.#log = log;
    this.#notices = new Notices(machine, policy, log);
  }

  /** The guard. If the ledger cannot be opened this fails, and the next call tries again. */
  async guard(): Promise<Guard> {
    this.#opening ??= this.#open();
    try {
      return (await this.#opening).guard;
    } catch (error) {
      this.#opening = undefined;
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.#notices.close();
    await this.toolbox.close();
    const opened = await this.#opening?.catch(() => undefined);
    await opened?.guard.close();
    await opened?.ledger.close();
  }

  async #open(): Promise<{ guard: Guard; ledger: Ledger }> {
    const policy = this.#policy();
    const ledger = await ledgerOf(this.#machine, policy.project);
    const guard = new Guard({
      ledger,
      policy: this.#policy,
      toolbox: this.toolbox,
      builtIns: lazyBuiltIns(ledger),
      caller: { starter: localAdmin(this.#machine, "connection") },
      home: this.#machine.home,
      clock: Date.now,
      onAsk: (waiting) => void this.#notices.tell(waiting, ledger),
      onFailure: (error) => this.#log(messageOf(error)),
    });
    return { guard, ledger };
  }
}
