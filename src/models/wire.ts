// What the two wire formats have in common.
import { z } from "zod";
import { MastboundError } from "../core/base/errors.js";
import type { Route } from "./route.js";
import type { Usage } from "./spending/cost.js";

/** All that metering needs to know of one API. */
export interface Wire {
  readonly path: string;
  headers(key: string | undefined): Record<string, string>;
  /** The marker that ends a stream. */
  readonly lastEvent: { readonly event?: string; readonly data: string };
  /** Whether an event is that marker, given its data as text and as JSON. */
  isLast(data: string, body: unknown): boolean;
  /** Reads a request, and throws if anything in it could cost more than its tokens say. */
  read(body: unknown): MeteredRequest;
}

/** A parsed model request, with what is needed to compute its maximum cost. */
export interface MeteredRequest {
  readonly replies: number;
  readonly output: { readonly least: number; readonly most?: number };
  readonly tools: readonly unknown[];
  /** Whether it holds an image, whose tokens have nothing to do with its bytes. */
  readonly images: boolean;
  /** Whether the provider may write it to a cache without being asked to. */
  readonly cachesUnasked: boolean;
  /** The body to send, with each reply capped. */
  capped(route: Route, output: number): object;
  /** Makes a reader for one reply. */
  reader(): ReplyReader;
}

/** Reads the JSON of each event of one reply, in order, or that of its whole body. */
export type ReplyReader = (body: unknown) => ReplyPart;

/** What one event or body says. */
export interface ReplyPart {
  readonly usage?: Usage;
  /** Whether that usage was counted before the model began to write. */
  readonly provisional?: boolean;
  /** Whether it holds anything that the model wrote. */
  readonly output: boolean;
  /** Whether the model has given its reason for stopping. */
  readonly finished: boolean;
  /** Whether it is kept from the caller, who did not ask for it. */
  readonly withheld?: boolean;
}

/** How an unparsable event is treated: it may hold output. */
export const UNKNOWN_PART: ReplyPart = { output: true, finished: false };

/** A field of a reply that counts as missing if it is malformed, so that it does not hide the others. */
export function ifValid<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.optional().catch(undefined);
}

/** A number of tokens that a provider reports. */
export const reported = z.int().min(0).max(1e9);

/** A length that a request asks for. */
export const length = z.int().min(1).max(1e9);

/** Fields that may hold anything, since they cost no more than their bytes. */
export function passed(names: string): Record<string, z.ZodType> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, z.unknown().optional()]));
}

/** Validates a request against the fields whose cost is bounded, and throws on any other. */
export function bounded<T>(schema: z.ZodType<T>, body: unknown): T {
  const parsed = schema.safeParse(body);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const path = [
    ...(issue?.path ?? []),
    ...(issue?.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : []),
  ];
  throw new MastboundError(
    "bad_input",
    `the request's ${path.join(".").slice(0, 100) || "body"} is malformed, or its cost cannot be bounded`,
    "Send text, inline images and tools that the caller runs; no URLs, files, audio or tools that the provider runs.",
  );
}

/** The value of a JSON text, or undefined if it is not one. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const errorBody = z.object({
  error: z.union([z.string(), z.object({ message: z.string() }).transform((error) => error.message)]),
});

/** The message of an error in either API's form, or undefined if the body is not one. */
export function errorIn(body: unknown): string | undefined {
  return errorBody.safeParse(body).data?.error;
}
