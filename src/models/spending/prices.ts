import type { ModelPrice } from "@pydantic/genai-prices";
import { MastboundError } from "../../core/base/errors.js";
import type { Route } from "../route.js";
import type { Price } from "./cost.js";

/** Anthropic's prices for writing to its cache, as multiples of the input price. */
const WRITE_FACTORS = { openai: [1, 1], anthropic: [1.25, 2] } as const;

/** The table's entries for media and for tools that a provider runs, which a request cannot ask for. */
const NEVER_BILLED = /audio|image|video|search|code_execution/;
const KINDS = ["input", "output", "cache_read", "cache_write", "cache_write_1h"];

/** The price for a request with so many input tokens. Some providers charge more for long ones. */
export type Tariff = (input: number) => Price;

/** A route's own prices, or the table's. With neither, it cannot be used. */
export async function tariffOf(route: Route, now: number): Promise<Tariff> {
  const { price: stated, api, model, url, currency, name } = route;
  if (stated) return () => completed(stated, api);
  const { calcPrice } = await import("@pydantic/genai-prices");
  // The table is in dollars, and is asked by provider: the same model costs otherwise elsewhere.
  const found =
    currency === "USD" && calcPrice({}, model, { providerApiUrl: url.href, timestamp: new Date(now) });
  if (found && isPerToken(found.model_price, model)) return (input) => listed(found.model_price, input, api);
  throw new MastboundError(
    "bad_config",
    `the route ${name} has no known price in ${currency}`,
    "State what a million tokens cost, as price: { input: 3, output: 15 }. Zero is allowed.",
  );
}

/** Whether a model is billed only by tokens. A fee per request, or for its own searches, cannot be bounded. */
function isPerToken(prices: ModelPrice, model: string): boolean {
  const known = (key: string) => KINDS.includes(key.replace(/_mtok$/, "")) || NEVER_BILLED.test(key);
  const priced = prices.input_mtok !== undefined && prices.output_mtok !== undefined;
  return priced && Object.keys(prices).every(known) && !/search|audio|image/.test(model);
}

function listed(prices: ModelPrice, input: number, api: Route["api"]): Price {
  const of = (kind: keyof Price) => {
    const price = prices[`${kind}_mtok`];
    if (price === undefined) return undefined;
    const reached = typeof price === "number" ? [] : price.tiers.filter(({ start }) => input >= start);
    const dollars = Math.max(
      typeof price === "number" ? price : price.base,
      ...reached.map((tier) => tier.price),
    );
    // Rounded up, but not for the dust that a binary fraction leaves.
    return Math.ceil(Number((dollars * 1e6).toFixed(3)));
  };
  const cached = {
    cache_read: of("cache_read"),
    cache_write: of("cache_write"),
    cache_write_1h: of("cache_write_1h"),
  };
  return completed({ input: of("input") ?? 0, output: of("output") ?? 0, ...cached }, api);
}

function completed(given: NonNullable<Route["price"]>, api: Route["api"]): Price {
  const { input, output } = given;
  const [short, long] = WRITE_FACTORS[api];
  const cache_write = given.cache_write ?? Math.ceil(input * short);
  const cache_write_1h = given.cache_write_1h ?? Math.max(cache_write, input * long);
  return { input, output, cache_read: given.cache_read ?? input, cache_write, cache_write_1h };
}
