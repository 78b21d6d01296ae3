import { expect, test } from "vitest";
import { CAPABILITIES, capabilityLabel, isCapability, storeOf } from "../../../src/core/gate/capabilities.js";
import { STORES } from "../../../src/core/gate/marks.js";
import { isSourceIn } from "../../../src/core/grants/agent.js";
import { grant } from "./facts.js";

const PRIVATE = CAPABILITIES.filter((name) => capabilityLabel(name).private);

test.each(PRIVATE)("a permit may name the source of %s, and no function may take that name", (name) => {
  const source = storeOf(name, undefined);
  expect(isSourceIn(grant({ capabilities: [name] }), source)).toBe(true);
  expect(isCapability(source) || STORES.includes(source)).toBe(true);
});

test("a built-in that is not held, or not private, is no source for a permit", () => {
  const holder = grant({ capabilities: ["read_skill"] });
  expect(["desktop_read", "skills"].filter((name) => isSourceIn(holder, name))).toEqual([]);
});
