import type { Integration } from "../../config/integration.js";
import type { Project } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import type { JsonObject } from "../../core/gate/json.js";
import type { LiveTool } from "../../core/ports.js";
import { pinOf } from "../../core/resolve/tools.js";
import type { Toolbox } from "../ports.js";
import { OwnedUpstreams } from "./owners.js";

/** The MCP servers behind one gateway. One server's failure does not affect the others. */
export class McpToolbox implements Toolbox {
  readonly #clock: () => number;
  readonly #log: (line: string) => void;
  readonly #running = new Map<string, { integration: Integration; key: string; upstream: OwnedUpstreams }>();
  #closed = false;

  constructor(clock: () => number, log: (line: string) => void) {
    this.#clock = clock;
    this.#log = log;
  }

  /** The same servers for one of several people, over connections that nobody else uses. */
  of(owner: string): Toolbox {
    return {
      reach: (project, integration, tool, args) => this.reach(project, integration, tool, args, owner),
    };
  }

  async reach(
    project: Project,
    { name }: Pick<Integration, "name">,
    tool: string,
    args: JsonObject,
    owner = "",
  ): Promise<LiveTool> {
    const integration = project.integrations.get(name);
    if (integration === undefined)
      throw new MastboundError("not_found", `there is no integration ${name}`, "Add it to the config.");
    return this.#upstream(project, integration).reach(integration.written.shared ? "" : owner, tool, args);
  }

  /** Starts a server ahead of its first call. If that fails, the call will say so. */
  async warm(project: Project, integration: Integration): Promise<void> {
    try {
      await this.#upstream(project, integration).warm();
    } catch (error) {
      if (error === integration.launch && error instanceof MastboundError) this.#log(error.message);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#running.values()].map(({ upstream }) => upstream.close()));
  }

  #upstream(project: Project, integration: Integration): OwnedUpstreams {
    const { name, launch } = integration;
    const running = this.#running.get(name);
    if (this.#closed)
      throw new MastboundError("integration_down", "the gateway is stopping", "Start it again.");
    if (running?.integration === integration) return running.upstream;
    if (launch instanceof MastboundError) throw launch;
    const pin = pinOf(project, integration);
    if (pin === undefined) {
      throw new MastboundError(
        "bad_config",
        `${name} is not approved`,
        `Run \`mastbound integrations approve ${name}\`.`,
      );
    }
    // An edit elsewhere in the config leaves a running server, and whatever it remembers, alone.
    const key = JSON.stringify([launch, pin.era, pin.code, project.workspace, integration.written.shared]);
    if (running?.key !== key) void running?.upstream.close();
    const upstream =
      running?.key === key
        ? running.upstream
        : new OwnedUpstreams({
            name,
            launch,
            pin,
            site: project,
            secrets: project.secrets,
            clock: this.#clock,
            log: this.#log,
          });
    this.#running.set(name, { integration, key, upstream });
    return upstream;
  }
}
