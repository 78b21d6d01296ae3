// Turns a request's history into the keys under which the door finds its own earlier replies and calls.
import { randomBytes } from "node:crypto";
import { sha256 } from "../../../core/base/digest.js";
import { jsonText } from "../../../core/base/json-text.js";
import { isList, isObject, type Json } from "../../../core/gate/json.js";
import type { Item, ResultItem } from "./format.js";

/** What the door adds to each call's id. Some providers number their calls, so two conversations could read alike. */
const SUFFIX = /_mb[\w-]{8}$/;

/** One reply of the model in a history. */
interface PastReply {
  /** A digest of the history up to its end. */
  readonly key: string;
  /** The keys of its calls, each with a digest of its arguments. Clients write those anew, so they are not part of `key`. */
  readonly calls: readonly { readonly key: string; readonly args: string }[];
  /** The keys of its reasoning, which many clients leave out, and so is not part of `key`. */
  readonly reasoning: readonly string[];
  /** The key of its text alone, if it has any. Many apps keep no more of a turn than that. */
  readonly text?: string;
}

/** A history, as the door looks it up. */
export interface History {
  readonly replies: readonly PastReply[];
  readonly results: readonly (ResultItem & { readonly key: string; readonly digest: string })[];
  /** A digest of the system messages. Frameworks change them from turn to turn, so they are no part of a `key`. */
  readonly system: string;
  /** Whether a message holds anything but text. */
  readonly holdsOther: boolean;
  /** What the user has said since the last reply. */
  readonly latest: readonly string[];
}

/** Returns a new id for a call, which no other conversation has. */
export function uniqueId(id: string): string {
  return `${id}_mb${randomBytes(6).toString("base64url")}`;
}

/** Returns the id that the provider gave a call. */
export function providerId(id: string): string {
  return id.replace(SUFFIX, "") || id;
}

/** Returns the key of a call's id. `scope` is a digest of the credential, the agent, the owner, the facts and any name of the conversation. */
export function callKey(scope: string, id: string): string {
  return digest([scope, "call", id]);
}

/** Returns a digest of a call's arguments, whatever the order of their keys. */
export function argumentsDigest(args: Json): string {
  return digest(sorted(args));
}

/** Returns the key of the request at which a run's budget was found to be spent. */
export function spentKey(scope: string, run: string): string {
  return digest([scope, "spent", run]);
}

/** Reads a history, in one pass over it. */
export function historyOf(scope: string, items: readonly Item[]): History {
  const replies: PastReply[] = [];
  const results: History["results"][number][] = [];
  let [key, latest, reply]: [string, string[], Item[]] = [scope, [], []];
  const endReply = () => {
    if (reply.length === 0) return;
    const calls = reply.filter((item) => item.kind === "call");
    const said = squeezed(textsOf(reply, "assistant").join(""));
    key = digest([key, said, calls.map(({ id, name }) => [id, name])]);
    replies.push({
      key,
      calls: calls.map(({ id, args }) => ({ key: callKey(scope, id), args: argumentsDigest(args ?? null) })),
      reasoning: textsOf(reply, "reasoning").flatMap((text) =>
        text ? digest([key, "reasoning", text]) : [],
      ),
      text: said ? digest([scope, "text", said]) : undefined,
    });
    [latest, reply] = [[], []];
  };
  for (const item of items) {
    if (item.kind === "system") continue;
    if (item.kind === "assistant" || item.kind === "reasoning" || item.kind === "call") {
      reply.push(item);
      continue;
    }
    endReply();
    if (item.kind === "result") {
      const result = {
        ...item,
        key: callKey(scope, item.id),
        digest: digest([partsOf(item.content), item.isError]),
      };
      results.push(result);
      key = digest([key, result.key, result.digest]);
    } else if (item.kind === "other") {
      key = digest([key, "other", partsOf([item.body])]);
    } else {
      latest.push(item.text);
      key = digest([key, "user", item.text]);
    }
  }
  endReply();
  const holdsOther = items.some(({ kind }) => kind === "other");
  return { replies, results, system: digest(textsOf(items, "system")), holdsOther, latest };
}

/** Returns a text without its white space, since clients join and trim a reply's texts. */
export function squeezed(text: string): string {
  return text.replace(/\s+/g, "");
}

function textsOf(items: readonly Item[], kind: "system" | "assistant" | "reasoning"): string[] {
  return items.flatMap((item) => (item.kind === kind ? item.text : []));
}

/** A content's parts, less what clients move from one request to the next, such as a cache marker. */
function partsOf(content: Json): Json[] {
  return (isList(content) ? content : [content]).map((part) => {
    if (!isObject(part)) return part;
    const { cache_control: _, prompt_cache_breakpoint: __, ...rest } = part;
    return typeof rest.text === "string" && Object.keys(rest).length <= 2 ? rest.text : sorted(rest);
  });
}

/** The same value, whatever the order of its keys. */
function sorted(value: Json): Json {
  if (isList(value)) return value.map(sorted);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, inner]) => [key, sorted(inner)]));
}

/** Unlike the ledger's canonical digest, this takes the half characters that models and tools do send. */
export function digest(value: Json): string {
  return sha256(jsonText(value));
}
