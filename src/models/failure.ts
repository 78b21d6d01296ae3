import type { RefusedRequest } from "../core/gate/spending.js";
import type { ProviderError } from "./wire.js";

/** What is known of a provider's failure. */
export interface Trouble {
  readonly status?: number;
  /** How many milliseconds the provider asked us to wait before retrying. */
  readonly retryAfter?: number;
  /** The provider's own words, without any secret. They are untrusted: fence them, or show them as text. */
  readonly said?: string;
  /** The names that it gave its error, by which a client decides to retry or to compact. */
  readonly kind?: Omit<ProviderError, "message">;
  /** Its request id, and its advice on retrying. */
  readonly headers?: Readonly<Record<string, string>>;
}

/** A provider has answered that it is busy, with this HTTP status, and is tried again at `until`. */
export interface BusyWait {
  readonly status: number;
  readonly until: number;
}

/** A provider gave no whole reply. The message is ours, and quotes nothing that the provider said. */
export class ProviderFailure extends Error {
  readonly trouble: Trouble;

  constructor(route: string, what: string, trouble: Trouble = {}) {
    super(`the provider of the route ${route} ${what}`);
    this.name = "ProviderFailure";
    this.trouble = trouble;
  }
}

/** Carries the gate's refusal through the AI SDK, which has no other way to hand back a value. */
export class ModelRefused extends Error {
  readonly refusal: RefusedRequest;

  constructor(refusal: RefusedRequest) {
    super(refusal.reason);
    this.name = "ModelRefused";
    this.refusal = refusal;
  }
}
