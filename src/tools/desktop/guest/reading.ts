import { z } from "zod";
import { type Element, LIMITS, type Screen, STATES } from "../protocol.js";
import type { Accessible } from "./accessible.js";

/** Roles that only arrange other things. Without a name they are left out, and their children move up. */
const LAYOUT = ["filler", "panel", "scroll pane", "viewport", "split pane", "scroll bar", "separator"];

/** Well within the time that the host allows for a reply. */
const LONGEST_WALK = 15_000;

/** A screen, and the object behind each of its elements. */
export interface ScreenReading {
  readonly screen: Screen;
  readonly objects: ReadonlyMap<string, Accessible>;
}

/** Reads all that the desktop's apps are showing, up to the limits. */
export async function readScreen(desktop: Accessible): Promise<ScreenReading> {
  const elements: Element[] = [];
  const objects = new Map<string, Accessible>();
  const visited = new Set<string>();
  const deadline = performance.now() + LONGEST_WALK;
  let room = LIMITS.bytes - 100;
  let cut = false;

  const visit = async (object: Accessible, depth: number): Promise<void> => {
    if (visited.has(object.id)) return;
    visited.add(object.id);
    const full = elements.length >= LIMITS.elements || room < 0 || performance.now() > deadline;
    if (full || depth > LIMITS.depth) {
      cut = true;
      return;
    }
    // An object may go away while it is being read.
    const found = await describe(object, depth).catch(() => undefined);
    if (found === undefined) return;
    const { element, children } = found;
    const listed = element.name !== "" || !LAYOUT.includes(element.role);
    if (listed) room -= Buffer.byteLength(JSON.stringify(element)) + 1;
    cut ||= found.cut || room < 0;
    if (listed && room >= 0) {
      elements.push(element);
      objects.set(element.id, object);
    }
    for (const child of children) await visit(child, listed ? depth + 1 : depth);
  };

  for (const app of await desktop.children()) {
    for (const window of await app.children().catch(() => [])) await visit(window, 0);
  }
  return { screen: { elements, cut }, objects };
}

async function describe(object: Accessible, depth: number) {
  const is = await object.states();
  if (!is("showing")) return undefined;
  const [role, name, children, text] = await Promise.all([
    object.call("Accessible.GetRoleName").then(String),
    object.property("Accessible", "Name").then(String),
    object.children(),
    textOf(object),
  ]);
  const element: Element = {
    id: object.id,
    depth,
    role: /^[a-z][a-z ]{0,39}$/i.test(role) ? role.toLowerCase() : "unknown",
    name: name.trim().slice(0, LIMITS.name),
    text: text === "" || text.trim() === name.trim() ? undefined : text.slice(0, LIMITS.text),
    states: STATES.filter((state) => (state === "disabled" ? !is("sensitive") && !is("enabled") : is(state))),
  };
  return { element, children, cut: text.length > LIMITS.text };
}

async function textOf(object: Accessible): Promise<string> {
  if (!(await object.offers("Text"))) return "";
  const length = z.number().parse(await object.property("Text", "CharacterCount"));
  return String(await object.call("Text.GetText", "ii", 0, Math.min(length, LIMITS.text + 1)));
}
