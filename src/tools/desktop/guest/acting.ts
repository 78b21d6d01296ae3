// Each act says whether it was done.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Accessible } from "./accessible.js";

const FOCUS_TRIES = 40;
const FOCUS_PAUSE = 50;

/** Does an element's first action. One that has none, such as a tab, is selected. */
export async function press(object: Accessible): Promise<boolean> {
  if (await object.offers("Action")) return (await object.activate()) === true;
  const place = await object.call("Accessible.GetIndexInParent");
  return (await (await object.parent()).call("Selection.SelectChild", "i", place)) === true;
}

/** Inserts text at a field's caret. No key is struck, so an open menu cannot take a letter for a command. */
export async function type(object: Accessible, text: string): Promise<boolean> {
  if (!(await object.states())("editable")) return false;
  const caret = await object.property("Text", "CaretOffset");
  return (await object.call("EditableText.InsertText", "isi", caret, text, Buffer.byteLength(text))) === true;
}

/** Strikes a key. An element that can take the focus must have it first; a window or a menu leaves it where it is. */
export async function strike(object: Accessible, key: string): Promise<boolean> {
  const is = await object.states();
  const isField = await object.offers("Text");
  if ((is("focusable") || isField) && !is("focused") && !(await focus(object))) return false;
  const { stderr } = await promisify(execFile)("xdotool", ["key", "--", key]);
  // It exits with 0 after a name that it does not know.
  return !stderr.includes("No such key name");
}

async function focus(object: Accessible): Promise<boolean> {
  await object.call("Component.GrabFocus");
  for (let tries = 0; tries < FOCUS_TRIES; tries++) {
    if ((await object.states())("focused")) return true;
    await sleep(FOCUS_PAUSE);
  }
  return false;
}
