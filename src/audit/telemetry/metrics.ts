import { Counter, collectDefaultMetrics, Histogram, Registry } from "prom-client";
import type { Sink } from "./events.js";

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

/** This process's Prometheus metrics, and the sink that counts events into them. */
export function processMetrics(): { readonly registry: Registry; readonly sink: Sink } {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  return { registry, sink: countingIn(registry) };
}

function countingIn(registry: Registry): Sink {
  const described = (name: string, help: string, labelNames: string[]) => ({
    name: `mastbound_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const counter = (name: string, help: string, ...labels: string[]) =>
    new Counter(described(name, help, labels));
  const histogram = (name: string, help: string, ...labels: string[]) =>
    new Histogram({ ...described(name, help, labels), buckets: SECONDS });

  const calls = counter("calls_total", "Attempts at a gated call.", "agent", "tool", "verdict", "status");
  const stops = counter("stops_total", "Rules that asked or refused.", "agent", "code");
  const callTime = histogram("call_duration_seconds", "An attempt, with its tool's time.", "verdict");
  const models = counter("model_requests_total", "Requests to a model.", "agent", "route", "status");
  const tokens = counter("model_tokens_total", "Tokens charged.", "agent", "route");
  const money = counter("model_money_total", "Money charged, in the gateway's currency.", "agent", "route");
  const modelTime = histogram("model_duration_seconds", "A request to a model.", "route");
  const requests = counter("http_requests_total", "HTTP requests.", "route", "status");

  return (event) => {
    switch (event.event) {
      case "call": {
        const { agent, tool, verdict, status } = event;
        calls.inc({ agent, tool, verdict, status });
        for (const code of event.codes) stops.inc({ agent, code });
        return callTime.observe({ verdict }, event.ms / 1000);
      }
      case "model": {
        const { agent, route, status } = event;
        models.inc({ agent, route, status });
        tokens.inc({ agent, route }, event.tokens);
        money.inc({ agent, route }, event.money / 1_000_000);
        return modelTime.observe({ route }, event.ms / 1000);
      }
      case "request":
        return requests.inc({ route: event.route, status: event.status });
    }
  };
}
