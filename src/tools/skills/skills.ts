import { existsSync } from "node:fs";
import { basename } from "node:path";
import { readText } from "../../config/text.js";
import { CONFIG_BYTES } from "../../core/base/limits.js";
import { isWithin } from "../../core/gate/protected.js";
import type { Prepared } from "../../core/ports.js";
import { placesOf } from "../../core/resolve/places.js";
import { MISSING } from "../missing.js";
import { parseMarkdown } from "../pages/front-matter.js";
import type { BuiltInContext } from "../ports.js";

const MAIN = "SKILL.md";

/** `list_skills`. A skill is known by its folder's name, and not by what its own text claims. */
export async function prepareListSkills(context: BuiltInContext): Promise<Prepared> {
  const skills = foldersIn(context).map((folder) => ({ name: basename(folder), ...fileIn(folder, MAIN) }));
  const listed = skills.map(({ name, text }) => {
    const { fields, broken } = parseMarkdown(text ?? "");
    const problem = text === undefined ? `its ${MAIN} cannot be read` : broken;
    return { skill: name, description: fields.get("description"), problem };
  });
  return {
    facts: {},
    reads: skills.flatMap(({ place }) => place ?? []),
    act: async () => JSON.stringify({ skills: listed }, null, 1),
  };
}

/** Prepares a `read_skill` call. */
export async function prepareReadSkill(
  { skill, file = MAIN }: { skill: string; file?: string },
  context: BuiltInContext,
): Promise<Prepared> {
  const folder = foldersIn(context).find((known) => basename(known) === skill);
  const { place, text } = folder === undefined ? {} : fileIn(folder, file);
  if (place === undefined) return MISSING;
  const fault = text === undefined ? "that file is not text, or is over the size limit of 1 MiB" : undefined;
  return { facts: {}, reads: [place], fault, act: async () => text ?? "" };
}

function foldersIn({ grants }: BuiltInContext): string[] {
  return grants[0].skills.filter((folder) => grants.every(({ skills }) => skills.includes(folder)));
}

/** A file that really lies in the folder, and is not hidden there. */
function fileIn(folder: string, name: string): { place?: string; text?: string } {
  const places = placesOf(name, folder);
  const place = places.at(-1);
  const inside = (path: string) => isWithin(folder, path) && !path.slice(folder.length).includes("/.");
  if (place === undefined || !places.every(inside) || !existsSync(place)) return {};
  try {
    return { place, text: readText(place, CONFIG_BYTES) };
  } catch {
    return { place };
  }
}
