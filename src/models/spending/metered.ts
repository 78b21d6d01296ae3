// The only way to a provider: bound, reserve, cap, send, relay, settle.

import type { IncomingHttpHeaders } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../../core/base/errors.js";
import { redactText } from "../../core/chain/redaction.js";
import type { RefusedRequest } from "../../core/gate/spending.js";
import type { ModelBudget, Reservation } from "../../core/spending/model-budget.js";
import { MESSAGES } from "../anthropic.js";
import { type BusyWait, ProviderFailure } from "../failure.js";
import { CHAT } from "../openai.js";
import { type Passing, passingOf } from "../passing.js";
import { type Posted, post } from "../post.js";
import { type ReplyEnd, ReplyProgress } from "../progress.js";
import { errorOf, relayEvents, relayWhole } from "../reply.js";
import type { Route } from "../route.js";
import type { MeteredRequest, Wire } from "../wire.js";
import { demandOf } from "./demand.js";
import { type Tariff, tariffOf } from "./prices.js";

const LONGEST_TIMER = 2 ** 31 - 1;
const LONGEST_SAID = 1000;
const FIRST_PAUSE = 500;
/** How long a reply that has finished is still read for its usage, once the caller has hung up. */
const USAGE_WAIT = 2000;
const BUSY = [429, 503, 529];

/** The provider's headers that a caller gets. The others describe the provider's account. */
const RELAYED = ["x-request-id", "request-id", "x-should-retry", "retry-after-ms"];

/** The dependencies of a metered fetch. */
export interface Metering {
  readonly route: Route;
  /** The operation to call. By default, Chat Completions or Messages. */
  readonly wire?: Wire;
  /** The caller's header of betas. */
  readonly betas?: string;
  /** Told the names of the fields and betas that are not sent on. */
  readonly onDropped?: (names: readonly string[]) => void;
  readonly modelBudget: ModelBudget;
  readonly clock: () => number;
  /** How often to try again when the provider is busy, if the payer has the time. */
  readonly retries: number;
  readonly onBusy?: (wait: BusyWait) => void;
  /** The event with which to end a stream that breaks. Without it, the body throws. */
  readonly lastEvent?: (failure: ProviderFailure) => string;
}

/** Sends a request's body and betas, and nothing else of the caller's. It throws `ProviderFailure` if no reply comes. */
export type MeteredFetch = (body: unknown, signal?: AbortSignal) => Promise<Response | RefusedRequest>;

interface Exchange extends Metering {
  readonly wire: Wire;
  readonly reading: MeteredRequest;
  readonly passing: Passing;
  readonly tariff: Tariff;
  readonly reservation: Reservation;
  readonly signal: AbortSignal | undefined;
}

/** The metered fetch of one route and payer. Each try is reserved and settled on its own. */
export function meteredFetch(metering: Metering): MeteredFetch {
  const { route, modelBudget, clock, retries, wire = route.api === "openai" ? CHAT : MESSAGES } = metering;
  return async (body, signal) => {
    const reading = wire.read(body);
    const passing = passingOf(route, wire, body, metering.betas);
    if (passing.dropped.length > 0) metering.onDropped?.(passing.dropped);
    const tariff = await tariffOf(route, clock());
    const demand = demandOf(JSON.stringify(body), reading, route, tariff);
    for (let tries = 0; ; tries += 1) {
      signal?.throwIfAborted();
      const reservation = await modelBudget.reserve(route, demand);
      if (reservation.verdict === "refuse") return reservation;
      const deadline = clock() + reservation.timeLeft;
      try {
        return await exchange({ ...metering, wire, reading, passing, tariff, reservation, signal });
      } catch (error) {
        const { status = 0, retryAfter = FIRST_PAUSE * 2 ** tries } =
          error instanceof ProviderFailure ? error.trouble : {};
        if (!BUSY.includes(status) || tries >= retries || clock() + retryAfter >= deadline) throw error;
        metering.onBusy?.({ status, until: clock() + retryAfter });
        await sleep(Math.min(retryAfter, LONGEST_TIMER), undefined, { signal });
      }
    }
  };
}

async function exchange(given: Exchange): Promise<Response> {
  const { route, wire, reading, passing, reservation, clock, signal, lastEvent } = given;
  const call = post(
    route,
    wire,
    { ...passing.fields, ...reading.capped(route, reservation.output) },
    passing.headers,
  );
  const progress = new ReplyProgress();
  const { hangUp, isLate, settle } = attend(call, progress, given);
  const fail = async (what: string, end: ReplyEnd = "broke"): Promise<never> => {
    await settle(end);
    signal?.throwIfAborted();
    throw new ProviderFailure(route.name, isLate() ? "took longer than the budget's duration" : what);
  };

  const response = await call.response.catch(() => fail("could not be reached"));
  const { statusCode: status = 0, headers } = response;
  const incoming = { chunks: response, route, wire, reader: reading.reader(), progress };
  if (status !== 200) {
    const { message, ...kind } = await errorOf(incoming);
    await settle("closed");
    const retryAfter = retryAfterIn(headers["retry-after"], clock());
    throw new ProviderFailure(route.name, `answered with the status ${status}`, {
      status,
      retryAfter,
      said: saidIn(message, status, route),
      kind,
      headers: relayedOf(headers),
    });
  }

  const streams = headers["content-type"]?.toLowerCase().startsWith("text/event-stream");
  const texts = streams
    ? relayEvents(incoming)
    : await relayWhole(incoming).catch((error) => fail(causeOf(error, "sent no whole reply")));
  const next = async () => {
    const { done, value } = await texts.next().catch((error) => fail(causeOf(error, "broke off its reply")));
    if (!done) return value;
    if (!progress.finished && !progress.failed) await fail("broke off its reply", "closed");
    await settle("closed");
    return undefined;
  };
  // The body ends only once it is settled, so whoever has read it sees the refund in their next request.
  const body = new ReadableStream({
    async pull(controller) {
      try {
        const text = await next();
        if (text !== undefined) return controller.enqueue(Buffer.from(text));
      } catch (error) {
        if (!(lastEvent && error instanceof ProviderFailure)) throw error;
        controller.enqueue(Buffer.from(lastEvent(error)));
      }
      controller.close();
    },
    async cancel() {
      hangUp();
      while ((await next().catch(() => undefined)) !== undefined);
    },
  });
  return new Response(body, {
    headers: { ...relayedOf(headers), "content-type": streams ? "text/event-stream" : "application/json" },
  });
}

/** Ends a call when its time is up or its caller hangs up, and settles it as far as its reply had got. */
function attend(call: Posted, progress: ReplyProgress, { reading, tariff, reservation, signal }: Exchange) {
  let late = false;
  let left = false;
  const leave = () => {
    left = call.sent();
    call.abort();
  };
  const timeUp = () => {
    late = true;
    leave();
  };
  const timers = [setTimeout(timeUp, Math.min(reservation.timeLeft, LONGEST_TIMER)).unref()];
  const hangUp = () => (progress.finished ? timers.push(setTimeout(leave, USAGE_WAIT).unref()) : leave());
  signal?.addEventListener("abort", hangUp);
  if (signal?.aborted) hangUp();
  const settle = (end: ReplyEnd) => {
    for (const timer of timers) clearTimeout(timer);
    signal?.removeEventListener("abort", hangUp);
    const reserved = { held: reservation.held, output: reservation.output * reading.replies };
    const { cost, estimated } = progress.charge(left ? "left" : end, reserved, tariff);
    return reservation.settle(cost, estimated);
  };
  return { hangUp, isLate: () => late, settle };
}

/** Returns a provider's error text, redacted. It is dropped for 401 and 403, which often quote part of the key. */
function saidIn(words: string, status: number, { secrets }: Route): string | undefined {
  if (status === 401 || status === 403) return undefined;
  return redactText(words, secrets).slice(0, LONGEST_SAID).toWellFormed() || undefined;
}

function relayedOf(headers: IncomingHttpHeaders): Record<string, string> {
  return Object.fromEntries(
    RELAYED.map((name) => [name, String(headers[name] ?? "")]).filter(([, value]) =>
      /^[\w.:-]{1,200}$/.test(value ?? ""),
    ),
  );
}

function causeOf(error: unknown, otherwise: string): string {
  return codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA" ? "sent a reply that is not UTF-8" : otherwise;
}

/** Parses `Retry-After`, for which RFC 9110 allows seconds or a date. */
function retryAfterIn(given: string | undefined, now: number): number | undefined {
  if (given === undefined) return undefined;
  const wait = /^\d{1,9}(?:\.\d+)?$/.test(given) ? Number(given) * 1000 : Date.parse(given) - now;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}
