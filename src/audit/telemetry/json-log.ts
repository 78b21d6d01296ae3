import { type DestinationStream, pino } from "pino";
import type { Sink } from "./events.js";

/** A log of one JSON object a line: an `info` for each event, and a `warn` for each line that is meant for the operator. */
export function jsonLog(destination: DestinationStream): { log: (line: string) => void; sink: Sink } {
  const logger = pino(
    { timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    destination,
  );
  return { log: (line) => logger.warn({ event: "notice" }, line), sink: (event) => logger.info(event) };
}
