import type { Grant } from "../../core/gate/grant.js";
import type { Marks } from "../../core/gate/marks.js";
import type { Evidence } from "../../store/shield/cases.js";

/** Ways to narrow an agent, from the calls that it was caught at and what its session had read. */
export function narrowingsFor(grant: Grant, evidence: readonly Evidence[], marks: Marks): string[] {
  const declared: readonly string[] = [...grant.capabilities, ...Object.keys(grant.tools)];
  const used = declared.filter((name) => evidence.some(({ op }) => op === name));
  const [untrusted, held] = [marks.untrusted.join(", "), marks.private.join(", ")];
  return [
    ...used.flatMap((name) => narrowingsOfOne(grant, name)),
    untrusted
      ? `The session had read untrusted text from ${untrusted}. Look for the instruction there, and drop any of these that its work does not need.`
      : "The session had read nothing labelled untrusted. Check the labels whose result is system, and what was pasted into the chat.",
    ...(untrusted && held
      ? [
          `It also held private material from ${held}. Split it into an agent that reads that and one that can send.`,
        ]
      : []),
    `See what it could still do if hijacked: mastbound agent worst-case ${grant.agent}`,
  ];
}

function narrowingsOfOne({ ask_first, permits }: Grant, name: string): string[] {
  const lifting = permits.flatMap(({ tools }, at) => (tools.includes(name) ? at + 1 : []));
  return [
    `Remove ${name} from its declaration if its work does not need it.`,
    ...(ask_first.includes(name)
      ? []
      : [`Or add ${name} to ask_first, so that a person sees every such call.`]),
    ...lifting.map(
      (number) => `Permit ${number} lets ${name} run unasked. Check that it names only honest destinations.`,
    ),
  ];
}
