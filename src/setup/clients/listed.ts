import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { projectFile } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import { readSettings, serversIn } from "../../editing/settings-file.js";
import { type Section, type Shell, sectionsIn } from "./clients.js";
import { type ClientLimits, limitsOf } from "./limits.js";

/** One section, and the servers that it lists. */
export interface Listing {
  readonly section: Section;
  readonly servers: ReadonlyMap<string, unknown>;
  readonly limits: ClientLimits;
}

/** What the clients' settings hold. */
export interface Listed {
  readonly listings: readonly Listing[];
  readonly unreadable: readonly MastboundError[];
}

/** The servers in those of the sections that exist. One client's broken file does not hide the others. */
export function listedAt(sections: readonly Section[], shell: Shell): Listed {
  const listings: Listing[] = [];
  const unreadable = new Map<string, MastboundError>();
  for (const section of sections.filter(({ file }) => existsSync(file))) {
    try {
      listings.push(...listingOf(section, shell));
    } catch (error) {
      if (!(error instanceof MastboundError)) throw error;
      unreadable.set(error.message, error);
    }
  }
  return { listings, unreadable: [...unreadable.values()] };
}

/** The servers in a file that a person named. */
export function listedIn(given: string, shell: Shell): Listed {
  const file = projectFile(resolve(shell.cwd, given));
  const sections = sectionsIn(file, readSettings(file).data, shell);
  return { listings: sections.flatMap((section) => listingOf(section, shell)), unreadable: [] };
}

function listingOf(section: Section, shell: Shell): Listing[] {
  const settings = readSettings(section.file);
  const servers = serversIn(settings, section.path);
  return servers.size === 0 ? [] : [{ section, servers, limits: limitsOf(section, settings, shell) }];
}
