import { isSpecType, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/client";
import type { DEFINITION_KINDS, Pin } from "../../config/lock.js";
import { redactDefinitions } from "../../config/secrets/secret-values.js";
import { LOCK_BYTES, tooLarge } from "../../core/base/limits.js";
import type { Secrets } from "../../core/chain/redaction.js";
import { isList, isObject, type JsonObject } from "../../core/gate/json.js";
import { COMPLETE, GET_PROMPT, READ_RESOURCE } from "../../core/resolve/tools.js";
import { masked } from "../../platform/number-mask.js";
import type { Connection } from "./connection.js";

const MOST_PAGES = 1000;
const PAGE_TIMEOUT = 30_000;

type Kind = (typeof DEFINITION_KINDS)[number];

const LISTS = {
  tools: { method: "tools/list", key: "name", offer: "tools", isSound: isSpecType.Tool },
  prompts: { method: "prompts/list", key: "name", offer: "prompts", isSound: isSpecType.Prompt },
  resources: { method: "resources/list", key: "uri", offer: "resources", isSound: isSpecType.Resource },
  resourceTemplates: {
    method: "resources/templates/list",
    key: "uriTemplate",
    offer: "resources",
    isSound: isSpecType.ResourceTemplate,
  },
} as const;

/** Every page of one of a server's lists, by name or URI and without secrets; undefined if it offers none. */
export async function listDefinitions(
  connection: Connection,
  kind: Kind,
  secrets: Secrets,
): Promise<Pin[Kind]> {
  const { method, key, offer, isSound } = LISTS[kind];
  if (!connection.capabilities[offer]) return undefined;
  const found = new Map<string, JsonObject>();
  let size = 0;
  let params: JsonObject = {};
  for (let pages = 0; pages < MOST_PAGES && size <= LOCK_BYTES; pages += 1) {
    const page = await connection.request(method, params, { timeout: PAGE_TIMEOUT }).catch(emptyIfUnknown);
    const listed = redactDefinitions(page[kind] ?? [], secrets);
    for (const definition of isList(listed) ? listed.filter(isObject) : []) {
      const name = definition[key];
      // One malformed definition would make a client reject the whole list.
      const sound: boolean = isSound(masked(definition));
      if (sound && typeof name === "string" && !isReserved(name) && !found.has(name))
        found.set(name, definition);
    }
    if (typeof page.nextCursor !== "string" || page.nextCursor === "") return Object.fromEntries(found);
    size += JSON.stringify(page).length;
    params = { cursor: page.nextCursor };
  }
  throw tooLarge(`its list of ${kind}`, LOCK_BYTES);
}

function isReserved(name: string): boolean {
  return [READ_RESOURCE, GET_PROMPT, COMPLETE, "__proto__"].includes(name);
}

function emptyIfUnknown(error: unknown): JsonObject {
  if (error instanceof ProtocolError && error.code === ProtocolErrorCode.MethodNotFound) return {};
  throw error;
}
