// The two questions that `init` asks once it has seen the servers' tools.
import { listed } from "../../analysis/wording.js";
import { integrationOf } from "../../core/gate/marks.js";
import type { Sorting } from "../../setup/additions.js";
import { GROUPS, type Group, type Guess } from "../../setup/guesses.js";
import type { OwnThings } from "../../setup/own-things.js";
import { wrapped } from "../output.js";
import { isNo, isYes, prompt } from "../terminal.js";

/** Shows lines to the person. */
export type Say = (lines: readonly string[]) => void;

const VOUCH =
  "Is that right, and can no stranger see what `account` tools ask for? Then those never ask. [y/N] ";

/** Shows the guessed groups. If `asks`, a person can move tools between them, and vouch for the reads of their accounts. */
export async function sortTools(
  guessed: ReadonlyMap<string, Guess>,
  say: Say,
  asks: boolean,
): Promise<Sorting> {
  const guesses = new Map(guessed);
  say([
    "",
    "The catalog does not know these tools. Going by what they say of themselves, they:",
    ...groupLines(guesses),
  ]);
  if (!asks) {
    say(["Nobody has confirmed these guesses, so each of these tools can ask, even to read."]);
    return { guesses, vouched: false };
  }
  say([
    "To move tools, type a group and their names, such as: web search. Until you say yes, all of them can ask.",
  ]);
  for (;;) {
    const typed = (await prompt(VOUCH)) ?? "";
    if (isYes(typed) || isNo(typed) || typed === "") return { guesses, vouched: isYes(typed) };
    const [group = "", ...names] = wordsOf(typed);
    const found = names.map((name) => toolsCalled(name, [...guesses.keys()]));
    const unclear = names.find((_, at) => found[at]?.length !== 1);
    if (!isGroup(group) || names.length === 0) {
      say([`Type y, n, or tools' names after one of: ${Object.keys(GROUPS).join(", ")}.`]);
    } else if (unclear !== undefined) {
      say([`${unclear} is not exactly one of these tools. Write it as SERVER.TOOL.`]);
    } else {
      for (const [tool, guess] of guesses)
        if (found.flat().includes(tool)) guesses.set(tool, { ...guess, group });
      say(groupLines(guesses));
    }
  }
}

/** Shows what the agent could do unasked. If `asks`, a person can decline it all, or by name. Returns what is allowed. */
export async function chooseOwnThings(
  choices: readonly OwnThings[],
  say: Say,
  asks: boolean,
): Promise<readonly OwnThings[]> {
  const readers = choices.filter(({ reads, writable }) => reads.length > 0 && writable.length === 0);
  const alone = readers.length > 1 ? choices.filter((choice) => !readers.includes(choice)) : choices;
  const together = `read your own data in ${listed(readers.map(({ server }) => server))} without asking`;
  say([
    "",
    "The agent may:",
    ...(readers.length > 1 ? wrapped("  - ", `${together}. ${readers[0]?.risk}`) : []),
    ...alone.flatMap(({ server, allows, risk }) => wrapped("  - ", `${allows} (${server}). ${risk}`)),
  ]);
  while (asks) {
    const typed = await prompt("Allow this? To leave some out, type their names. [Y/n] ");
    if (typed === undefined || isNo(typed)) return [];
    if (typed === "" || isYes(typed)) break;
    const names = wordsOf(typed.toLowerCase());
    const known = choices.map(({ server }) => server.toLowerCase());
    if (names.every((name) => known.includes(name)))
      return choices.filter(({ server }) => !names.includes(server.toLowerCase()));
    say([`Type y, n, or some of: ${known.join(", ")}.`]);
  }
  return choices;
}

function groupLines(guesses: ReadonlyMap<string, Guess>): string[] {
  return Object.entries(GROUPS).flatMap(([group, { does }]) => {
    const members = [...guesses].filter(([, guess]) => guess.group === group);
    // The full name is what a person writes in a permit or a label.
    const names = members.map(([tool, { paths }]) =>
      paths.length > 0 ? `${tool} (${paths.join(", ")}: kept in the workspace)` : tool,
    );
    return names.length > 0 ? wrapped(`  ${group.padEnd(9)}${does.padEnd(21)}`, names.join(", ")) : [];
  });
}

/** The tools that a name could mean: with or without its server's. */
function toolsCalled(name: string, tools: readonly string[]): string[] {
  return tools.includes(name) ? [name] : tools.filter((tool) => tool === `${integrationOf(tool)}.${name}`);
}

function isGroup(word: string): word is Group {
  return Object.hasOwn(GROUPS, word);
}

function wordsOf(typed: string): string[] {
  return typed.split(/[\s,]+/).filter(Boolean);
}
