import { InvalidArgumentError } from "commander";
import { duration } from "../config/values.js";

/** Parses an option that is a length of time, to milliseconds. */
export function lengthOfTime(text: string): number {
  const { data } = duration.safeParse(text);
  if (data === undefined) throw new InvalidArgumentError("Write it with a unit, such as 90m, 24h or 30d.");
  return data;
}
