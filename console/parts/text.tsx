// Whatever an agent, a tool or a stranger wrote is shown through this file, and only ever as text.
import type { ReactNode } from "react";
import { revealInvisible, visibleText } from "../../src/core/fence/invisible.js";

const UNUSUAL = /[^ -~]/gu;
/** The most unusual characters to highlight, since each highlight is an element. Further ones are still escaped. */
const MOST_HIGHLIGHTS = 200;

/** Text that cannot hide anything, or reorder what stands around it. With `lines`, its line breaks and tabs are kept. */
export function Text({ children, lines }: { children: string; lines?: boolean }) {
  return <bdi dir="ltr">{revealed(children, lines === true)}</bdi>;
}

/** Shows text for reading: emoji, joiners and line ends stay, and only hidden characters are escaped. */
export function Prose({ children }: { children: string }) {
  return <bdi dir="ltr">{visibleText(children)}</bdi>;
}

/** The name of a tool, a source, a page or the like. */
export function Name({ children }: { children: string }) {
  return (
    <code>
      <Text>{children}</Text>
    </code>
  );
}

/** Several names, or what to say if there are none. */
export function Names({ of, otherwise }: { of: readonly string[]; otherwise?: string }) {
  if (of.length === 0) return <span className="quiet">{otherwise}</span>;
  return (
    <span className="names">
      {[...new Set(of)].map((name) => (
        <Name key={name}>{name}</Name>
      ))}
    </span>
  );
}

/** A time, as the reader's own clock gives it. */
export function timeText(at: string | number): string {
  return new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

function revealed(text: string, keepsLines: boolean): ReactNode[] {
  const shown = (character: string) =>
    keepsLines && "\n\t".includes(character) ? character : revealInvisible(character);
  const parts: ReactNode[] = [];
  let from = 0;
  for (const { 0: character, index } of text.matchAll(UNUSUAL)) {
    if (shown(character) === character) continue;
    if (parts.length >= 2 * MOST_HIGHLIGHTS) break;
    parts.push(
      text.slice(from, index),
      <mark key={index} title="An invisible character">
        {shown(character)}
      </mark>,
    );
    from = index + character.length;
  }
  return [...parts, text.slice(from).replace(UNUSUAL, shown)];
}
