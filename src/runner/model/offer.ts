import type { Reply } from "../../core/call/guard.js";
import type { CallRequest } from "../../core/call/request.js";
import { markUntrusted } from "../../core/fence/envelope.js";
import { isCapability } from "../../core/gate/capabilities.js";
import { holds, type Operation } from "../../core/gate/grant.js";
import { isList, isObject, type Json, type JsonObject } from "../../core/gate/json.js";
import type { EffectiveGrants } from "../../host/guard.js";
import { withOwnUris } from "../../replies/links.js";
import { Listing } from "../../replies/listing.js";
import type { ChosenCall } from "./transcript.js";

// The names of the runner's own tools. Neither has `__`, so no integration's tool can collide with them.
const DELEGATE = "delegate";
const READ_RESOURCE = "read_resource";

/** The keys of a schema whose values are data, in which a `description` describes nothing. */
const DATA = ["const", "default", "enum", "examples"];

/** A tool as a model is shown it. */
export interface Offered {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonObject;
}

/** What a model is offered: only what passes every grant that bounds it. */
export class Offer {
  readonly tools: Offered[] = [];
  readonly #listing: Listing;

  constructor({ grants, policies: [policy] }: Pick<EffectiveGrants, "grants" | "policies">) {
    const held = (op: Operation) => grants.every((grant) => holds(grant, op));
    this.#listing = new Listing(policy);
    for (const definition of this.#listing.tools) {
      const request = this.#listing.toolRequest(String(definition.name), {});
      if (held(request)) this.tools.push(offered(definition, request.name));
    }
    const resources = [...this.#listing.resources, ...this.#listing.resourceTemplates]
      .map(({ uri, uriTemplate, description }) => ({ uri: String(uri ?? uriTemplate), description }))
      .filter(({ uri }) => held(this.#listing.resourceRequest(uri, undefined)));
    if (resources.length > 0) this.tools.push(resourceTool(JSON.stringify(resources)));
    const delegates = grants[0].delegates.filter((name) => held({ kind: "delegate", name }));
    if (delegates.length > 0) this.tools.push(delegateTool(delegates));
  }

  /** A reply whose links lead back to the integration that gave them. A web address stays one, for `fetch_url`. */
  withLinks(reply: Reply): Reply {
    const listing = this.#listing;
    return withOwnUris(reply, (integration, uri) =>
      listing.isOpenWeb(uri) ? uri : listing.uriOf(integration, uri),
    );
  }

  /** Converts a model's call to a request, whether or not the tool was offered. The gate decides if it may run. */
  requestOf({ name, op, args = {} }: ChosenCall): CallRequest {
    const text = (value: Json | undefined) => (typeof value === "string" ? value : "");
    if (op) return { ...op, args };
    if (name === DELEGATE)
      return { kind: "delegate", name: text(args.agent), args: { goal: text(args.goal) } };
    if (name === READ_RESOURCE) return this.#listing.resourceRequest(text(args.uri), undefined);
    return this.#listing.toolRequest(name, args);
  }
}

/** A built-in is described in our own words. Any other tool is described in its server's, which are fenced. */
function offered({ name, description, inputSchema }: JsonObject, tool: string): Offered {
  const fence = (text: string) => (isCapability(tool) ? text : markUntrusted(text, `description of ${tool}`));
  const within = (value: Json): Json =>
    isList(value) ? value.map(within) : isObject(value) ? described(value) : value;
  const described = (schema: JsonObject): JsonObject =>
    Object.fromEntries(
      Object.entries(schema).map(([key, value]) => {
        if (key === "description" && typeof value === "string") return [key, fence(value)];
        return [key, DATA.includes(key) ? value : within(value)];
      }),
    );
  return {
    name: String(name),
    description: typeof description === "string" ? fence(description) : "",
    inputSchema: isObject(inputSchema) ? described(inputSchema) : { type: "object" },
  };
}

function resourceTool(list: string): Offered {
  return {
    name: READ_RESOURCE,
    description: `Reads one of these resources.\n${markUntrusted(list, "list of resources")}`,
    inputSchema: { type: "object", properties: { uri: { type: "string" } }, required: ["uri"] },
  };
}

function delegateTool(delegates: readonly string[]): Offered {
  const goal = { type: "string", description: "The task, with all that it needs: it sees nothing else." };
  return {
    name: DELEGATE,
    description: "Hands a task to another agent, and gives its answer.",
    inputSchema: {
      type: "object",
      properties: { agent: { type: "string", enum: delegates }, goal },
      required: ["agent", "goal"],
    },
  };
}
