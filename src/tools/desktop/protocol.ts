// What the host and the helper in the guest say to each other: one line of JSON, and one line in reply.
import { z } from "zod";

/** The vsock port on which a guest offers the helper. */
export const HELPER_PORT = 5252;

/** The most that a guest may say in one reply. The helper cuts a screen down to fit. */
export const LIMITS = { bytes: 512 * 1024, elements: 1500, depth: 32, name: 200, text: 8000 } as const;

/** The element states that an outline shows. */
export const STATES = ["focused", "editable", "checked", "selected", "expanded", "disabled"] as const;

const id = z.string().max(200);

const element = z.object({
  id,
  depth: z.int().min(0).max(LIMITS.depth),
  role: z.string().regex(/^[a-z][a-z ]{0,39}$/),
  name: z.string().max(LIMITS.name),
  text: z.string().max(LIMITS.text).optional(),
  states: z.array(z.enum(STATES)).max(STATES.length),
});

/** One thing on the screen. A list of them is a tree in reading order, by `depth`. */
export type Element = z.output<typeof element>;

/** The reply to `read`. `cut` says that the screen holds more. */
export const screenSchema = z.object({ elements: z.array(element).max(LIMITS.elements), cut: z.boolean() });

/** What a guest says that it shows. */
export type Screen = z.output<typeof screenSchema>;

/** The reply to an act. It has no room for words, so none of the guest's can reach an error's text. */
export const actedSchema = z.object({ done: z.boolean() });

/** What the host may ask. */
export const requestSchema = z.discriminatedUnion("op", [
  z.object({ op: z.literal("read") }),
  z.object({ op: z.literal("press"), id }),
  z.object({ op: z.literal("type"), id, text: z.string() }),
  z.object({ op: z.literal("key"), id, key: z.string() }),
]);

/** One request to the helper. */
export type HelperRequest = z.output<typeof requestSchema>;
