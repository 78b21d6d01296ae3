// Python's simple repository API (PEPs 503, 658 and 691), for pip and uv.

import { basename } from "node:path";
import { unescape as unescaped } from "node:querystring";
import { gunzipSync } from "node:zlib";
import pep440 from "@renovatebot/pep440";
import { unzipSync } from "fflate";
import { Parser } from "htmlparser2";
import { parseTar } from "nanotar";
import { parse as parseToml } from "smol-toml";
import { MESSAGE_BYTES } from "../../../core/base/limits.js";
import { ANY_VERSION } from "../../../core/gate/packages.js";
import { MOST_READ } from "../upstream.js";
import {
  type Ecosystem,
  itemsOf,
  locate,
  type Manifest,
  type Requirement,
  tableOf,
  textIn,
  type Wanted,
} from "./ecosystem.js";

const NAME = /^[a-z\d](?:[\w.-]{0,200}[a-z\d])?$/i;
const REQUIREMENT = /^([\w.-]+)\s*(?:\[[^\]]*\])?\s*\(?([^;()]*)\)?\s*(?:;.*)?$/;
const WHEEL = /^([^-]+)-([^-]+)-.+\.whl(?:\.metadata)?$/;
const SOURCES = /^(.+)-(\d[^-]*)\.(?:tar\.gz|tgz|tar\.bz2|zip)(?:\.metadata)?$/;
const FILES = "https://files.pythonhosted.org";
const ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";

/** What pip and uv fetch to build a project that names no build system. */
const DEFAULT_BUILD = ["setuptools", "wheel"];

/** Python's package indexes. */
export const pypi: Ecosystem = {
  kind: "pypi",
  programs: /^(?:pip[\d.]*|uvx?)$/,
  manifests:
    /\/(?:pyproject\.toml|(?:uv|poetry|pdm)\.lock|pylock(?:\.[\w-]+)?\.toml|(?:[\w.-]*(?:requirements|constraints)|requirements\/)[\w.-]*\.(?:txt|in))$/,
  read,
  spec: (word) => requirementOf(word.replace(/@latest$/, "").replace(/@(?=\d)/, "=="))[0],
  satisfies: (version, range) =>
    pep440.satisfies(version, pypi.isExact(range) ? `==${range}` : range, { prereleases: true }),
  isExact: (range) => /^\d/.test(range),
  sources: ({ pip, uv }, { registry }) => (registry ? [registry] : [...uv, ...pip]),
  parse(url, { pip, uv }) {
    const all = [...pip, ...uv];
    const isKnown =
      all.length > 0 && [FILES, ...all.map((one) => new URL(one.url).origin)].includes(url.origin);
    const file = isKnown ? fileAt(url) : undefined;
    if (file) return file;
    const found = locate(url, all, ["https://pypi.org/simple/"]);
    const name = found?.rest.replace(/\/$/, "") ?? "";
    return NAME.test(name) ? { name: normalName(name), registry: found?.registry } : undefined;
  },
  parseElsewhere: fileAt,
  async list(registry, name, upstream) {
    const { body, type, url } = await upstream.read(registry, `${registry.url}${name}/`, ACCEPT);
    const links = type.includes("json") ? linksInJson(body.toString()) : linksInHtml(body.toString());
    const releases = links.flatMap(({ href, hasMetadata }) => {
      const place = URL.parse(href.replace(/#.*/s, ""), url);
      const { version, file } = (place && fileAt(place)) ?? {};
      if (place === null || version === undefined) return [];
      const metadata = hasMetadata ? `${place.origin}${place.pathname}.metadata${place.search}` : undefined;
      return [
        { version, file, url: place.href, metadata },
        ...(metadata ? [{ version, file: `${file}.metadata`, url: metadata }] : []),
      ];
    });
    return { type, body, releases };
  },
  dependenciesIn(file, bytes) {
    if (file.endsWith(".metadata")) return requiredBy(bytes.toString());
    const texts = describingFiles(file, bytes);
    const [, project = ""] = texts.find(([path]) => path.endsWith("/pyproject.toml")) ?? [];
    return [
      ...texts.flatMap(([path, text]) => (path.endsWith(".toml") ? [] : requiredBy(text))),
      ...(file.endsWith(".whl") ? [] : buildRequirements(parseToml(project)).flatMap(requirementOf)),
    ];
  },
};

const normalName = (name: string) => name.toLowerCase().replace(/[-_.]+/g, "-");

function fileAt({ pathname }: URL): Wanted | undefined {
  const file = unescaped(basename(pathname));
  const [, name = "", version = ""] = (file.length < 300 && (WHEEL.exec(file) ?? SOURCES.exec(file))) || [];
  return NAME.test(name) && pep440.valid(version) ? { name: normalName(name), version, file } : undefined;
}

/** Reads a requirement of PEP 508. One that names a URL or a folder gives nothing. */
function requirementOf(given: unknown): Requirement[] {
  const [, name = "", specifier = ""] =
    REQUIREMENT.exec(textIn(given).slice(0, 500).replace(/\s+/g, " ").trim()) ?? [];
  const range = specifier.replaceAll(" ", "");
  if (!NAME.test(name) || (range !== "" && !pep440.validRange(range))) return [];
  return [{ name: normalName(name), range: range.replace(/^==(?=\d[^,*]*$)/, "") || ANY_VERSION }];
}

function read(file: string, text: string): Manifest {
  if (/\.(?:txt|in)$/.test(file)) {
    const lines = text.replace(/\\\r?\n/g, " ").split(/\r?\n|\r/);
    return { requirements: lines.flatMap((line) => requirementOf(line.replace(/(?:^|\s)(?:#|--).*/, ""))) };
  }
  const top = parseToml(text);
  if (basename(file) !== "pyproject.toml") {
    const locked = itemsOf(top.package ?? top.packages)
      .map(tableOf)
      .filter(({ source }) => !file.endsWith("/uv.lock") || "registry" in tableOf(source));
    const pins = locked.map(({ name, version }) => `${textIn(name)}==${textIn(version)}`);
    return { requirements: pins.flatMap(requirementOf), isLock: true };
  }
  const [project, uv] = [tableOf(top.project), tableOf(tableOf(top.tool).uv)];
  const lists = [
    project.dependencies,
    ...Object.values(tableOf(project["optional-dependencies"])),
    ...Object.values(tableOf(top["dependency-groups"])),
    ...["dev", "override", "constraint"].map((kind) => uv[`${kind}-dependencies`]),
    buildRequirements(top),
  ];
  return {
    requirements: lists.flatMap(itemsOf).flatMap(requirementOf),
    own: normalName(textIn(project.name)),
  };
}

function buildRequirements(pyproject: Record<string, unknown>): readonly unknown[] {
  const requires = itemsOf(tableOf(pyproject["build-system"]).requires);
  // Hatchling asks for this one only once an editable build has begun.
  const later = requires.some((one) => textIn(one).startsWith("hatchling")) ? ["editables"] : [];
  return [...DEFAULT_BUILD, ...requires, ...later];
}

/** The requirements in a package's core metadata, those of its extras included. */
function requiredBy(metadata: string): Requirement[] {
  const [headers = ""] = metadata.split(/\r?\n\r?\n/, 1);
  return [...headers.matchAll(/^Requires-Dist:(.*)$/gim)].flatMap(([, line]) => requirementOf(line));
}

/** The files in an archive that describe its package, each with its text. */
function describingFiles(file: string, bytes: Buffer): (readonly [path: string, text: string])[] {
  const describes = (path: string, size: number) =>
    size < MESSAGE_BYTES && /^[^/]+(?:\.dist-info\/METADATA|\/PKG-INFO|\/pyproject\.toml)$/.test(path);
  if (/\.(?:whl|zip)$/.test(file)) {
    let room = 8;
    const entries = unzipSync(bytes, {
      filter: ({ name, originalSize }) => describes(name, originalSize) && room-- > 0,
    });
    return Object.entries(entries).map(([path, content]) => [path, Buffer.from(content).toString()]);
  }
  const archive = new Uint8Array(gunzipSync(bytes, { maxOutputLength: MOST_READ }));
  return parseTar(archive, { filter: ({ name, size }) => describes(name, size) }).map(({ name, text }) => [
    name,
    text,
  ]);
}

interface Link {
  readonly href: string;
  readonly hasMetadata: boolean;
}

function linksInJson(text: string): Link[] {
  return itemsOf(JSON.parse(text).files)
    .map(tableOf)
    .map((file) => ({
      href: textIn(file.url),
      hasMetadata: Boolean(file["core-metadata"] ?? file["dist-info-metadata"]),
    }));
}

function linksInHtml(text: string): Link[] {
  const links: Link[] = [];
  new Parser({
    onopentag(tag, { href, ...rest }) {
      const hasMetadata = "data-core-metadata" in rest || "data-dist-info-metadata" in rest;
      if (tag === "a" && href) links.push({ href, hasMetadata });
    },
  }).end(text);
  return links;
}
