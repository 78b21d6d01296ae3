import { z } from "zod";
import { builtIn } from "../descriptor.js";

/** A key's name. A raw key code would tell a person nothing on a card. */
const KEY = /^(?:(?:[Cc]trl|[Aa]lt|[Ss]hift|[Ss]uper)\+){0,4}(?:[A-Za-z]\w{0,30}|\d)$/;

const element = z.string().max(40).describe("A reference from the latest outline, such as 3fa9c1:12.");

/** The tools that read and work a desktop app. */
export const DESKTOP_TOOLS = {
  desktop_read: builtIn(
    z
      .strictObject({})
      .describe("Gives what the desktop app shows, as an outline with a reference for each element."),
    async (_, context, { desktop }) => (await desktop()).prepareRead(context),
  ),
  desktop_press: builtIn(
    z
      .strictObject({ ref: element })
      .describe("Presses a button, menu, tab or other element, and gives the new outline."),
    async (args, context, { desktop }) => (await desktop()).prepareAct({ op: "press", ...args }, context),
  ),
  desktop_type: builtIn(
    z
      .strictObject({
        ref: element,
        text: z
          .string()
          .min(1)
          .max(8000)
          .refine((text) => !text.includes("\0"), "must hold no NUL"),
      })
      .describe("Inserts text at a text field's caret, and gives the new outline."),
    async (args, context, { desktop }) => (await desktop()).prepareAct({ op: "type", ...args }, context),
  ),
  desktop_key: builtIn(
    z
      .strictObject({
        ref: element,
        key: z
          .string()
          .regex(KEY, "must be one key, such as Tab, Return or ctrl+a")
          .describe(
            "One key by its X11 name, after any of ctrl+, alt+, shift+ and super+: Escape, Return, ctrl+a.",
          ),
      })
      .describe("Strikes one key on an element, and gives the new outline."),
    async (args, context, { desktop }) => (await desktop()).prepareAct({ op: "key", ...args }, context),
  ),
};
