import type { Machine } from "../../config/machine.js";
import type { CurrentPolicy } from "../../config/policy.js";
import { messageOf } from "../../core/base/errors.js";
import type { GatewayCall } from "../../core/sessions/joining.js";
import { ownerOf } from "../../core/sessions/sessions.js";
import { lazyBuiltIns } from "../../host/built-ins.js";
import type { Caller } from "../../host/guard.js";
import { type Guard, newGuard } from "../../host/guard.js";
import { ledgerOf, localAdmin } from "../../host/ledger.js";
import { sendHere } from "../../host/message-sender.js";
import type { Peers } from "../../host/peers.js";
import { McpToolbox } from "../../tools/mcp/toolbox.js";
import { type Calls, type JoiningGateway, joinedGuard } from "./joined.js";
import { Notices } from "./notices.js";

/** The guard, servers and ledger behind one MCP client's connection. */
export class GuardedConnection {
  readonly toolbox: McpToolbox;
  readonly #machine: Machine;
  readonly #policy: CurrentPolicy;
  readonly #log: (line: string) => void;
  readonly #notices: Notices;
  readonly #peers: Peers;
  #opening?: Promise<JoiningGateway>;

  constructor(machine: Machine, policy: CurrentPolicy, peers: Peers, log: (line: string) => void) {
    this.toolbox = new McpToolbox(Date.now, log);
    this.#machine = machine;
    this.#policy = policy;
    this.#peers = peers;
    this.#log = log;
    this.#notices = new Notices(machine, policy, log);
  }

  /** The guard of the standing session. */
  async guard(): Promise<Guard> {
    return (await this.#opened()).bare;
  }

  /** The guard for one request, which a hook may have announced. */
  async guardFor(sent: GatewayCall | undefined): Promise<Calls> {
    return joinedGuard(await this.#opened(), sent);
  }

  async close(): Promise<void> {
    await this.#notices.close();
    await this.toolbox.close();
    const opened = await this.#opening?.catch(() => undefined);
    await opened?.ledger.close();
  }

  /** If the ledger cannot be opened this fails, and the next call tries again. */
  async #opened(): Promise<JoiningGateway> {
    this.#opening ??= this.#open();
    try {
      return await this.#opening;
    } catch (error) {
      this.#opening = undefined;
      throw error;
    }
  }

  async #open(): Promise<JoiningGateway> {
    const policy = this.#policy();
    const ledger = await ledgerOf(this.#machine, policy.project, sendHere);
    const builtIns = lazyBuiltIns(ledger);
    const onFailure = (error: unknown) => this.#log(messageOf(error));
    const guardOf = (caller: Caller) =>
      newGuard({
        ledger,
        policy: this.#policy,
        toolbox: this.toolbox,
        builtIns,
        caller,
        home: this.#machine.home,
        onAsk: (waiting) => void this.#notices.tell(waiting, ledger),
        onFailure,
      });
    const starter = localAdmin(this.#machine, "connection");
    return {
      ledger,
      owner: ownerOf(policy, starter.name),
      peers: this.#peers,
      onFailure,
      bare: guardOf({ starter }),
      guardIn: (run) => guardOf({ starter: run.terms.starter, run }),
    };
  }
}
