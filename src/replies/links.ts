// Rewrites resource URIs. One is valid only at the server that gave it, but a client sends them all to the gateway.

import type { Reply } from "../core/call/guard.js";
import { isList, isObject, type Json, type JsonObject } from "../core/gate/json.js";
import { integrationOf } from "../core/gate/marks.js";

/** A reply with each URI of a link or a resource replaced by the one that leads back to its integration. */
export function withOwnUris(reply: Reply, uriOf: (integration: string, uri: string) => string): Reply {
  if (reply.kind !== "done" || reply.outcome.kind !== "result") return reply;
  const integration = integrationOf(reply.request.name);
  if (integration === undefined) return reply;
  const named = (holder: JsonObject) =>
    typeof holder.uri === "string" ? { ...holder, uri: uriOf(integration, holder.uri) } : holder;
  const block = (given: JsonObject) =>
    given.type === "resource_link" ? named(given) : changedAt(given, "resource", named);
  const message = (given: JsonObject) => changedAt(given, "content", block);
  const result = changedAt(changedAt(message(reply.outcome.result), "contents", named), "messages", message);
  return { ...reply, outcome: { ...reply.outcome, result } };
}

/** An object with the object under a key changed, or each of those in a list there. */
function changedAt(holder: JsonObject, key: string, change: (inner: JsonObject) => JsonObject): JsonObject {
  const changed = (value: Json): Json =>
    isList(value) ? value.map(changed) : isObject(value) ? change(value) : value;
  const value = holder[key];
  return value === undefined ? holder : { ...holder, [key]: changed(value) };
}
