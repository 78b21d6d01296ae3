import fc from "fast-check";
import { expect } from "vitest";
import { MastboundError } from "../../src/core/base/errors.js";

/** Seeded and quick. `FUZZ=100` makes each property run a hundred times as long, from a new seed. */
export function holds(property, runs = 200) {
  const times = Number(process.env.FUZZ ?? 0);
  return fc.assert(property, times ? { numRuns: runs * times } : { numRuns: runs, seed: 1 });
}

/** Texts made of the pieces that a parser cares about, with any other character between them. */
export function textsOf(...pieces) {
  const piece = fc.oneof(
    { weight: 8, arbitrary: fc.constantFrom(...pieces) },
    {
      weight: 2,
      arbitrary: fc.constantFrom(" ", "\n", "\r\n", "\r", "\t", "\0", "\u00a0", "\u2028", "\ud800", "a", "1"),
    },
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  return fc.array(piece, { maxLength: 24, size: "max" }).map((parts) => parts.join(""));
}

/** What `read` gives, or nothing if it refuses with a hint. Any other throw fails the test. */
export function readOrRefused(read) {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof MastboundError)) throw error;
    expect(error.hint).not.toBe("");
    return undefined;
  }
}

/** A sound value, with one part of it at any depth replaced by any JSON, or left out. */
export function damaged(sound) {
  const other = fc.option(fc.jsonValue({ maxDepth: 2 }), { nil: undefined });
  if (typeof sound !== "object") return other;
  const within = Object.keys(sound).map((key) =>
    fc
      .oneof(other, damaged(sound[key]))
      .map((part) => Object.assign(structuredClone(sound), { [key]: part })),
  );
  return fc.oneof(...within).map((value) => JSON.parse(JSON.stringify(value)));
}
