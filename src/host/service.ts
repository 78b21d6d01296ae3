import type { Machine } from "../config/machine.js";
import { type CurrentPolicy, followPolicy } from "../config/policy.js";
import { loadProject, type Project } from "../config/project.js";
import { messageOf } from "../core/base/errors.js";
import type { Waiting } from "../core/call/admission.js";
import { idOf } from "../core/gate/access.js";
import type { Ledger } from "../store/ledger.js";
import { McpToolbox } from "../tools/mcp/toolbox.js";
import type { BuiltIns } from "../tools/ports.js";
import { lazyBuiltIns } from "./built-ins.js";
import { lazyDesktop } from "./desktop.js";
import type { Caller } from "./guard.js";
import { type Guard, type GuardOptions, newGuard } from "./guard.js";

const MOST_GUARDS = 1000;

/** The dependencies of a service. */
export interface ServiceParts {
  readonly machine: Machine;
  /** The project's config file, as `projectFile` gives it. */
  readonly config: string;
  readonly ledger: Ledger;
  /** For the operator. */
  readonly log: (line: string) => void;
  readonly onAsk: (agent: string, waiting: Waiting) => void;
  /** An agent's policy, where it is not that of the project's files. */
  readonly follow?: (agent: string) => CurrentPolicy;
  readonly instrumentation?: GuardOptions["instrumentation"];
  /** Whether nothing may be written to disk, so that no checkpoint is kept either. */
  readonly inMemory?: boolean;
}

/** One project's guards, for a process that serves many agents and callers. All its state is only a cache. */
export class Service {
  readonly machine: Machine;
  readonly config: string;
  readonly ledger: Ledger;
  readonly log: (line: string) => void;
  readonly toolbox: McpToolbox;
  readonly #onAsk: ServiceParts["onAsk"];
  readonly instrumentation: ServiceParts["instrumentation"];
  readonly #follow: (agent: string) => CurrentPolicy;
  /** One for all agents, since a delegate works in its supervisor's run. */
  readonly #desktop: ReturnType<typeof lazyDesktop>;
  readonly #inMemory?: boolean;
  readonly #agents = new Map<string, { policy: CurrentPolicy; builtIns: BuiltIns }>();
  readonly #guards = new Map<string, Guard>();

  constructor({ machine, config, ledger, log, onAsk, follow, instrumentation, inMemory }: ServiceParts) {
    this.#inMemory = inMemory;
    this.machine = machine;
    this.config = config;
    this.ledger = ledger;
    this.log = log;
    this.toolbox = new McpToolbox(Date.now, log);
    this.#desktop = lazyDesktop(ledger);
    this.#onAsk = onAsk;
    this.instrumentation = instrumentation;
    this.#follow = follow ?? ((agent) => followPolicy(config, agent, machine));
  }

  /** The project, read afresh. */
  project(): Project {
    return loadProject(this.config, this.machine);
  }

  policyOf(agent: string): CurrentPolicy {
    return this.#agent(agent).policy;
  }

  /** Returns the cached guard for a caller. A changed role or scope gets a new guard, so the change applies at once. */
  guardFor(agent: string, caller: Caller): Guard {
    const key = JSON.stringify([agent, caller.starter, caller.run?.id, caller.runsFunctions]);
    const guard = this.#guards.get(key) ?? this.newGuard(agent, caller);
    this.#guards.delete(key);
    this.#guards.set(key, guard);
    const [oldest] = this.#guards.keys();
    if (oldest !== undefined && this.#guards.size > MOST_GUARDS) this.#guards.delete(oldest);
    return guard;
  }

  async close(): Promise<void> {
    await this.toolbox.close();
    await this.ledger.close();
  }

  #agent(name: string) {
    const known = this.#agents.get(name);
    if (known) return known;
    const agent = {
      policy: this.#follow(name),
      builtIns: lazyBuiltIns(this.ledger, this.#desktop),
    };
    // Loaded once before it is kept, so that names which mean nothing do not pile up.
    agent.policy();
    this.#agents.set(name, agent);
    return agent;
  }

  /** A guard that is not kept, for a caller that lasts only as long as one task. */
  newGuard(agent: string, caller: Caller): Guard {
    return newGuard({
      ...this.#agent(agent),
      agents: caller.driver && ((name) => this.#agent(name)),
      ledger: this.ledger,
      toolbox: this.toolbox.of(idOf(caller.starter)),
      caller,
      home: this.machine.home,
      keeps: this.#inMemory ? "nothing" : undefined,
      instrumentation: this.instrumentation,
      onAsk: (waiting) => this.#onAsk(agent, waiting),
      onFailure: (error) => this.log(messageOf(error)),
    });
  }
}
