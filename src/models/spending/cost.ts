import { type Amount, amountOf } from "../../core/gate/spending.js";

/** What a million tokens of each kind cost. */
export interface Price {
  readonly input: number;
  readonly output: number;
  readonly cache_read: number;
  readonly cache_write: number;
  readonly cache_write_1h: number;
}

/** The tokens that a provider billed, each under exactly one kind. */
export type Usage = Readonly<Record<keyof Price, number>>;

/** What a request costs that failed before any output. */
export const UNBILLED: Amount = amountOf([]);

/** What one request with this usage costs. */
export function costOf(usage: Usage, price: Price): Amount {
  const kinds = ["input", "output", "cache_read", "cache_write", "cache_write_1h"] as const;
  return amountOf(kinds.map((kind) => [usage[kind], price[kind]]));
}

/** The tokens of input, cached or not. */
export function inputOf({ input, cache_read, cache_write, cache_write_1h }: Usage): number {
  return input + cache_read + cache_write + cache_write_1h;
}
