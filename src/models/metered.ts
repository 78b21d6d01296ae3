// The only way to a provider: bound, reserve, cap, send, relay, settle.
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../base/errors.js";
import type { Hold, Purse } from "../config/purse.js";
import { redactText } from "../config/redaction.js";
import { costOf, type OverBudget, UNBILLED, type Usage } from "../gate/spending.js";
import { ANTHROPIC } from "./anthropic.js";
import { demandOf } from "./demand.js";
import { ProviderFailure } from "./failure.js";
import { OPENAI } from "./openai.js";
import { type Tariff, tariffOf } from "./prices.js";
import { type Chunks, type Relay, relayEvents, relayWhole, textOf } from "./reply.js";
import type { Route } from "./route.js";
import { errorIn, type Reading, type Wire } from "./wire.js";

/** Each API that a route can speak. */
export const WIRES: Readonly<Record<Route["api"], Wire>> = { openai: OPENAI, anthropic: ANTHROPIC };

const LONGEST_TIMER = 2 ** 31 - 1;
const LONGEST_SAID = 1000;
const FIRST_PAUSE = 500;
const BUSY = [429, 503, 529];
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

/** What a metered fetch is made from. */
export interface Metering {
  readonly route: Route;
  readonly purse: Purse;
  readonly clock: () => number;
  /** How often to try again when the provider is busy, if the payer has the time. */
  readonly retries: number;
}

/** Sends a request's body, and nothing else of the caller's. It throws `ProviderFailure` if no reply comes. */
export type MeteredFetch = (body: unknown, signal?: AbortSignal) => Promise<Response | OverBudget>;

interface Exchange {
  readonly route: Route;
  readonly reading: Reading;
  readonly tariff: Tariff;
  readonly hold: Hold;
  readonly clock: () => number;
  readonly signal: AbortSignal | undefined;
}

/** The metered fetch of one route and payer. Each try is reserved and settled on its own. */
export function meteredFetch({ route, purse, clock, retries }: Metering): MeteredFetch {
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
        return await exchange({ route, reading, tariff, hold, clock, signal });
      } catch (error) {
        const { status = 0, retryAfter = FIRST_PAUSE * 2 ** tries } =
          error instanceof ProviderFailure ? error.trouble : {};
        if (!BUSY.includes(status) || tries >= retries || clock() + retryAfter >= deadline) throw error;
        await sleep(Math.min(retryAfter, LONGEST_TIMER), undefined, { signal });
      }
    }
  };
}

async function exchange({ route, reading, tariff, hold, clock, signal }: Exchange): Promise<Response> {
  const wire = WIRES[route.api];
  const stop = new AbortController();
  const abort = () => stop.abort();
  const timer = setTimeout(abort, Math.min(hold.timeLeft, LONGEST_TIMER)).unref();
  signal?.addEventListener("abort", abort);
  if (signal?.aborted) abort();
  const finish: Hold["settle"] = (cost) => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    return hold.settle(cost);
  };
  const failure = (what: string): unknown =>
    signal?.aborted
      ? signal.reason
      : new ProviderFailure(
          route.name,
          stop.signal.aborted ? "took longer than the budget's duration" : what,
        );

  const url = new URL(route.url);
  url.pathname += wire.path;
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...wire.headers(route.key) },
    body: JSON.stringify(reading.capped(route, hold.output)),
    redirect: "manual",
    signal: stop.signal,
  }).catch(async (error: Error) => {
    await finish(NEVER_CONNECTED.includes(String(codeOf(error.cause))) ? UNBILLED : undefined);
    throw failure("could not be reached");
  });
  const { status, headers } = response;
  const chunks: Chunks = response.body ?? new Blob([]).stream();
  if (status !== 200) {
    const said = saidIn(await textOf(chunks).catch(() => ""), status, route);
    await finish(isUnbilled(status) ? UNBILLED : undefined);
    const retryAfter = retryAfterIn(headers, clock());
    throw new ProviderFailure(route.name, `answered with the status ${status}`, { status, retryAfter, said });
  }

  const streams = headers.get("content-type")?.toLowerCase().startsWith("text/event-stream");
  const relay = (streams ? relayEvents : relayWhole)(chunks, reading.reply, route);
  const settle = () => {
    const usage = relay.usage();
    return finish(usage && costOf(usage, tariff(inputOf(usage))));
  };
  const type = streams ? "text/event-stream" : "application/json";
  return new Response(
    bodyOf(relay, settle, abort, () => failure("broke off its reply")),
    {
      headers: { "content-type": type, "cache-control": "no-store" },
    },
  );
}

/** The body ends only once it is settled, so whoever has read it sees the refund in their next request. */
function bodyOf(
  { texts }: Relay,
  settle: () => Promise<void>,
  abort: () => void,
  broken: () => unknown,
): ReadableStream {
  return new ReadableStream({
    async pull(controller) {
      const next = await texts.next().catch(async () => {
        await settle();
        throw broken();
      });
      if (!next.done) return controller.enqueue(Buffer.from(next.value));
      await settle();
      controller.close();
    },
    cancel() {
      abort();
      return settle();
    },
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
function retryAfterIn(headers: Headers, now: number): number | undefined {
  const given = headers.get("retry-after") ?? "";
  const wait = /^\d{1,9}(?:\.\d+)?$/.test(given) ? Number(given) * 1000 : Date.parse(given) - now;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}
