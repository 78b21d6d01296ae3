import { sha256 } from "../../core/base/digest.js";
import { withoutInvisible } from "../../core/fence/invisible.js";
import type { Element, Screen } from "./protocol.js";

const TAG_LENGTH = 6;

/** An element as the host has resolved it. */
export interface Target extends Element {
  /** Its role, its name and its place, for a person. */
  readonly description: string;
}

/** A screen as the model is given it. Its references hold for this outline and no other. */
export class Outline {
  readonly text: string;
  readonly #targets = new Map<string, Target>();

  /** The same screen with the same `salt` has the same references, so reading again does not void an approval. */
  constructor({ elements, cut }: Screen, salt: string) {
    const tag = sha256(salt + JSON.stringify(elements)).slice(0, TAG_LENGTH);
    const lines: string[] = [];
    const above: Element[] = [];
    for (const [at, given] of elements.entries()) {
      const element = { ...given, name: withoutInvisible(given.name.toWellFormed()) };
      while ((above.at(-1)?.depth ?? -1) >= element.depth) above.pop();
      const ref = `${tag}:${at + 1}`;
      const description = [element, ...above.toReversed()].map(titleOf).join(" in ");
      this.#targets.set(ref, { ...element, description });
      lines.push(`${"  ".repeat(above.length)}[${ref}] ${lineOf(element)}`);
      above.push(element);
    }
    if (cut) lines.push("(The screen holds more than fits in an outline.)");
    this.text = lines.join("\n") || "(The screen shows nothing.)";
  }

  /** What a reference of this outline stands for. */
  target(ref: string): Target | undefined {
    return this.#targets.get(ref);
  }

  /** Whether exactly the same element is here, under the same name, in the same place and with the same text. */
  stillShows({ id, description, text }: Target): boolean {
    return [...this.#targets.values()].some(
      (now) => now.id === id && now.description === description && now.text === text,
    );
  }
}

function lineOf(element: Element): string {
  const { states, text } = element;
  const marked = states.length > 0 ? ` (${states.join(", ")})` : "";
  return `${titleOf(element)}${marked}${text === undefined ? "" : `: ${quoted(text)}`}`;
}

function titleOf({ role, name }: Element): string {
  return name === "" ? role : `${role} ${quoted(name)}`;
}

/** On one line, so that an app's words cannot pose as another element. */
function quoted(text: string): string {
  return JSON.stringify(text.replace(/[\u0085\u2028\u2029]/g, "\n"));
}
