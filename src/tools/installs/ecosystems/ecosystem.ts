// What the proxy needs to know of one kind of registry.
import { unescape as unescaped } from "node:querystring";
import { z } from "zod";
import type { Registries, Registry } from "../../../config/registries.js";
import type { PackageRequest } from "../../../core/gate/packages.js";
import type { Upstream } from "../upstream.js";

/** A package and a range of its versions. Both have passed their ecosystem's checks. */
export interface Requirement {
  readonly name: string;
  readonly range: string;
}

/** What one manifest or lock file says. */
export interface Manifest {
  readonly requirements: readonly Requirement[];
  /** The name of the project's own package, which is in no registry. */
  readonly own?: string;
  readonly isLock?: boolean;
}

/** A request for a package, as it was understood. Nothing else of the request is used. */
export interface Wanted extends PackageRequest {
  /** The registry whose address it named, if any did. */
  readonly registry?: Registry;
  /** Which of a version's files. It is only compared with those that the registry lists. */
  readonly file?: string;
}

/** One file that a registry lists. */
export interface Release {
  readonly version: string;
  readonly url: string;
  readonly file?: string;
  /** Left out if only the file itself can tell. */
  readonly dependencies?: readonly Requirement[];
  /** Where its metadata can be had without the file. */
  readonly metadata?: string;
}

/** A document for the package manager. */
export interface Document {
  readonly type: string;
  readonly body: Buffer | string;
}

/** What a registry says of one package. */
export interface Listing extends Document {
  readonly releases: readonly Release[];
}

/** One kind of registry. */
export interface Ecosystem {
  readonly kind: "npm" | "pypi" | "cargo";
  /** The programs that install from it. */
  readonly programs: RegExp;
  /** The ends of the paths of its manifests and lock files. */
  readonly manifests: RegExp;
  /** Reads such a file. It may throw. */
  readonly read: (file: string, text: string) => Manifest;
  /** Reads a package as it is written on a command line. */
  readonly spec: (word: string) => Requirement | undefined;
  readonly satisfies: (version: string, range: string) => boolean;
  /** Whether a range holds just the version that it spells. */
  readonly isExact: (range: string) => boolean;
  /** The registries that may have a package, in the order in which to try them. */
  readonly sources: (registries: Registries, wanted: Wanted) => readonly Registry[];
  /** Understands a request to one of its registries. A document is an answer that needs no registry. */
  readonly parse: (url: URL, registries: Registries) => Wanted | Document | undefined;
  /** Understands a request for a file on some other host. */
  readonly parseElsewhere?: (url: URL) => Wanted | undefined;
  readonly list: (registry: Registry, name: string, upstream: Upstream) => Promise<Listing>;
  /** Where a version's file usually is, which saves listing a package that a lock file pins. */
  readonly usualUrl?: (registry: Registry, name: string, version: string) => string;
  /** Finds a release's dependencies in its file, or in its metadata. */
  readonly dependenciesIn?: (file: string, bytes: Buffer) => Requirement[];
}

/** Finds the registry under whose address a URL lies, and the rest of its path. `aliases` stand for the unnamed one. */
export function locate(
  url: URL,
  registries: readonly Registry[],
  aliases: readonly string[],
): { readonly registry: Registry; readonly base: string; readonly rest: string } | undefined {
  const usual = registries.find(({ name }) => name === undefined);
  const address = url.origin + url.pathname;
  const [found] = [
    ...registries.map((registry) => ({ registry, base: registry.url })),
    ...(usual ? aliases.map((base) => ({ registry: usual, base })) : []),
  ]
    .filter(({ base }) => address.startsWith(base))
    .sort((one, other) => other.base.length - one.base.length);
  return found && { ...found, rest: unescaped(address.slice(found.base.length)) };
}

const table = z.record(z.string(), z.unknown()).catch({});

/** A value as a table. People's files and registries' answers hold anything, so what is no table counts as empty. */
export const tableOf = (value: unknown): Record<string, unknown> => table.parse(value);

/** A value as a list, or else an empty one. */
export const itemsOf = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);

/** A value as a text, or else an empty one. */
export const textIn = (value: unknown): string => (typeof value === "string" ? value : "");
