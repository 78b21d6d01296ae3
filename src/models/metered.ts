// The only way to a provider: bound, reserve, cap, send, relay, settle.
import { setTimeout as sleep } from "node:timers/promises";
import type { Hold, Purse } from "../config/purse.js";
import { redactText } from "../config/redaction.js";
import type { Amount, RefusedRequest } from "../gate/spending.js";
import { costOf, UNBILLED, type Usage } from "./cost.js";
import { demandOf } from "./demand.js";
import { ProviderFailure } from "./failure.js";
import { post, WIRES } from "./post.js";
import { type Tariff, tariffOf } from "./prices.js";
import { relayEvents, relayWhole, textOf } from "./reply.js";
import type { Route } from "./route.js";
import { errorIn, type Reading } from "./wire.js";

const LONGEST_TIMER = 2 ** 31 - 1;
const LONGEST_SAID = 1000;
const FIRST_PAUSE = 500;
const BUSY = [429, 503, 529];

/** What a metered fetch is made from. */
export interface Metering {
  readonly route: Route;
  readonly purse: Purse;
  readonly clock: () => number;
  /** How often to try again when the provider is busy, if the payer has the time. */
  readonly retries: number;
  /** The event with which to end a stream that breaks. Without it, the body throws. */
  readonly lastEvent?: (failure: ProviderFailure) => string;
}

/** Sends a request's body, and nothing else of the caller's. It throws `ProviderFailure` if no reply comes. */
export type MeteredFetch = (body: unknown, signal?: AbortSignal) => Promise<Response | RefusedRequest>;

interface Exchange extends Metering {
  readonly reading: Reading;
  readonly tariff: Tariff;
  readonly hold: Hold;
  readonly signal: AbortSignal | undefined;
}

/** The metered fetch of one route and payer. Each try is reserved and settled on its own. */
export function meteredFetch(metering: Metering): MeteredFetch {
  const { route, purse, clock, retries } = metering;
  return async (body, signal) => {
    const reading = WIRES[route.api].read(body);
    const tariff = await tariffOf(route, clock());
    const demand = demandOf(JSON.stringify(body), reading, route, tariff);
    for (let tries = 0; ; tries += 1) {
      signal?.throwIfAborted();
      const hold = await purse.reserve(route, demand);
      if (hold.verdict === "refuse") return hold;
      const deadline = clock() + hold.timeLeft;
      try {
        return await exchange({ ...metering, reading, tariff, hold, signal });
      } catch (error) {
        const { status = 0, retryAfter = FIRST_PAUSE * 2 ** tries } =
          error instanceof ProviderFailure ? error.trouble : {};
        if (!BUSY.includes(status) || tries >= retries || clock() + retryAfter >= deadline) throw error;
        await sleep(Math.min(retryAfter, LONGEST_TIMER), undefined, { signal });
      }
    }
  };
}

async function exchange({
  route,
  reading,
  tariff,
  hold,
  clock,
  signal,
  lastEvent,
}: Exchange): Promise<Response> {
  const call = post(route, reading.capped(route, hold.output));
  let late = false;
  const timer = setTimeout(
    () => {
      late = true;
      call.abort();
    },
    Math.min(hold.timeLeft, LONGEST_TIMER),
  ).unref();
  signal?.addEventListener("abort", call.abort);
  if (signal?.aborted) call.abort();
  const settle: Hold["settle"] = (cost) => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", call.abort);
    return hold.settle(cost);
  };
  const fail = async (what: string, cost?: Amount): Promise<never> => {
    await settle(cost);
    signal?.throwIfAborted();
    throw new ProviderFailure(route.name, late ? "took longer than the budget's duration" : what);
  };

  const response = await call.response.catch(() =>
    fail("could not be reached", call.sent() ? undefined : UNBILLED),
  );
  const { statusCode: status = 0, headers } = response;
  if (status !== 200) {
    const said = saidIn(await textOf(response).catch(() => ""), status, route);
    await settle(isUnbilled(status) ? UNBILLED : undefined);
    const retryAfter = retryAfterIn(headers["retry-after"], clock());
    throw new ProviderFailure(route.name, `answered with the status ${status}`, { status, retryAfter, said });
  }

  const streams = headers["content-type"]?.toLowerCase().startsWith("text/event-stream");
  const relay = streams
    ? relayEvents(response, reading.reply, route)
    : await relayWhole(response, reading.reply, route).catch(() => fail("sent no whole reply"));
  const cost = () => {
    const usage = relay.usage();
    return usage && costOf(usage, tariff(inputOf(usage)));
  };
  // The body ends only once it is settled, so whoever has read it sees the refund in their next request.
  const body = new ReadableStream({
    async pull(controller) {
      try {
        const next = await relay.texts.next().catch(() => fail("broke off its reply", cost()));
        if (!next.done) return controller.enqueue(Buffer.from(next.value));
        await settle(cost());
      } catch (error) {
        if (!(lastEvent && error instanceof ProviderFailure)) throw error;
        controller.enqueue(Buffer.from(lastEvent(error)));
      }
      controller.close();
    },
    cancel() {
      call.abort();
      return settle(cost());
    },
  });
  return new Response(body, {
    headers: { "content-type": streams ? "text/event-stream" : "application/json" },
  });
}

function inputOf({ input, cache_read, cache_write, cache_write_1h }: Usage): number {
  return input + cache_read + cache_write + cache_write_1h;
}

/** Whether the provider turned the request away. After a timeout or a crash, its model may have done the work. */
function isUnbilled(status: number): boolean {
  return BUSY.includes(status) || (status >= 300 && status < 500 && status !== 408 && status !== 499);
}

/** What a provider says of a bad key often quotes a part of it, so none of that is kept. */
function saidIn(text: string, status: number, { secrets }: Route): string | undefined {
  if (status === 401 || status === 403) return undefined;
  const words = errorIn(text) ?? text;
  return redactText(words, secrets).slice(0, LONGEST_SAID).toWellFormed() || undefined;
}

/** RFC 9110 allows seconds or a date. */
function retryAfterIn(given: string | undefined, now: number): number | undefined {
  if (given === undefined) return undefined;
  const wait = /^\d{1,9}(?:\.\d+)?$/.test(given) ? Number(given) * 1000 : Date.parse(given) - now;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}
