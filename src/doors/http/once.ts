// `Idempotency-Key`: however often a request comes, and to whichever process, it acts once.

import { setTimeout as sleep } from "node:timers/promises";
import { sha256 } from "../../core/base/digest.js";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { jsonText, parseJson, writtenExactly } from "../../core/base/json-text.js";
import { Outage } from "../../core/base/outage.js";
import { isObject, type Json } from "../../core/gate/json.js";
import type { Ledger } from "../../store/ledger.js";
import type { IdempotencyKey } from "../../store/server/idempotency-keys.js";
import type { Route, RouteRequest } from "./route.js";

/** What a key may be. */
export const KEY_PATTERN = /^[ -~]{1,255}$/;

const POLL = 50;
const POLLS = 60;

/** A route whose action is separate from its reply, so that a retry can get the same reply. */
export interface IdempotentRoute<Body, Result, Kept> extends Omit<Route<unknown, Body, Result>, "handle"> {
  /**
   * Returns the reply, and what the ledger may keep of it. If it throws a `MastboundError` other than an
   * `Outage`, it has done nothing.
   */
  act(asked: RouteRequest<unknown, Body>): Promise<{ readonly reply: Result; readonly kept: Kept }>;
  replay(kept: Kept, asked: RouteRequest<unknown, Body>): Result;
}

/** A route that takes an `Idempotency-Key`. */
export function actingOnce<Body, Result, Kept>(
  { ledger: { idempotencyKeys }, log }: { readonly ledger: Ledger; readonly log: (line: string) => void },
  { act, replay, ...definition }: IdempotentRoute<Body, Result, Kept>,
): Route<unknown, Body, Result> {
  const first = async (key: IdempotencyKey, asked: RouteRequest<unknown, Body>) => {
    const { reply, kept } = await act(asked).catch(async (error) => {
      if (error instanceof MastboundError && !(error instanceof Outage)) await idempotencyKeys.release(key);
      throw error;
    });
    // The action is done, so the caller gets its reply even if it cannot be stored for retries.
    await idempotencyKeys.finish(key, jsonText(kept)).catch((error) => log(messageOf(error)));
    return reply;
  };
  const handle = async (asked: RouteRequest<unknown, Body>) => {
    const key = keyOf(asked);
    if (key === undefined) return (await act(asked)).reply;
    const request = sha256(
      writtenExactly([definition.path, asked.id, asked.body], (plain) =>
        JSON.stringify(plain, withSortedKeys),
      ),
    );
    for (let polls = 0; polls < POLLS; polls += 1) {
      const earlier = polls === 0 ? undefined : await idempotencyKeys.find(key);
      if (earlier === undefined) {
        if (await idempotencyKeys.claim(key, request, Date.now())) return first(key, asked);
      } else if (earlier.request !== request) {
        throw new MastboundError(
          "bad_input",
          "this Idempotency-Key came with another request",
          "Give each request its own.",
        );
      } else if (earlier.reply === null) {
        await sleep(POLL);
      } else {
        return { ...replay(parseJson(earlier.reply), asked), replayed: true };
      }
    }
    throw new MastboundError(
      "unfinished",
      "the first request with this Idempotency-Key is still under way, or was cut off",
      "Try again with the same key. If this lasts, the run's receipt says what was done.",
    );
  };
  return { ...definition, actsOnce: true, handle };
}

function keyOf({ request, actor }: RouteRequest): IdempotencyKey | undefined {
  const key = request.headers.get("idempotency-key");
  if (key === null) return undefined;
  if (KEY_PATTERN.test(key)) return { credential: actor().credential.id, key: sha256(key) };
  throw new MastboundError(
    "bad_input",
    "an Idempotency-Key is 1 to 255 ASCII characters",
    "Send a new UUID.",
  );
}

// Not RFC 8785, which refuses the half of a character with which a result that was cut short may end.
function withSortedKeys(_: string, value: Json): Json {
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
}
