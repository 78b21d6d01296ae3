import { moneyText, type Spent } from "../../src/core/gate/budget.js";
import type { Measure } from "../../src/core/gate/spending.js";

const CENT = 10_000;

/** An amount with its unit. Money is to the cent, or exact if it is less than a cent. */
export function amountText(measure: Measure, amount: number, currency: string): string {
  if (measure !== "money") return `${amount.toLocaleString()} ${measure}`;
  return `${moneyText(amount < CENT ? amount : Math.round(amount / CENT) * CENT)} ${currency}`;
}

/** What providers have confirmed of a run's spending, and then the part that is only an estimate. */
export function costText(
  { tokens, money, estimated = { tokens: 0, money: 0 } }: Spent,
  currency: string,
): string {
  const both = (count: number, cost: number) =>
    `${amountText("tokens", count, currency)}, ${amountText("money", cost, currency)}`;
  const confirmed = both(tokens - estimated.tokens, money - estimated.money);
  if (estimated.tokens === 0) return confirmed;
  return `${confirmed} · not confirmed: up to ${both(estimated.tokens, estimated.money)} more`;
}
