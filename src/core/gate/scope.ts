import type { Call, LocalFile, PageFacts } from "./call.js";
import { builtInRow, isFetch } from "./capabilities.js";
import { type Grant, isUnknownTool, LOCAL, OPEN_WEB, type Retrieval } from "./grant.js";
import { own } from "./json.js";
import { isWithin } from "./protected.js";

const DEEPEST_DELEGATE = 3;

/**
 * One message for both cases: a separate one for a path that leads through a file would reveal that the file
 * exists.
 */
const NOT_WITHIN = "is outside the workspace, or is not a usable path";

/** What a call would do with the files that it names. */
export interface FileUse {
  readonly changes: boolean;
  readonly outbound: boolean;
}

/** Rule 3: why the call is out of scope, if it is. The reason quotes nothing of the call. */
export function scopeFault(grant: Grant, call: Call, use: FileUse): string | undefined {
  if (
    call.kind === "tool" &&
    !isUnknownTool(grant, call) &&
    own(grant.tools, call.name)?.host !== call.host
  ) {
    return "the host that its declaration gives is not its integration's";
  }
  const fetches = isFetch(call);
  if (fetches || call.kind === "host") {
    const host = fetches ? call.host : call.name;
    if (host === undefined) return "its url must be an http or https URL, with no user name or password";
    if (!reachesHost(grant, host))
      return `the hosts that it may reach are ${grant.hosts.join(", ") || "none"}`;
  }
  if (call.kind === "delegate" && call.name === grant.agent)
    return "that agent is already at work on this task";
  if (call.kind === "delegate" && (grant.above ?? 0) >= DEEPEST_DELEGATE) {
    return `work may be handed down at most ${DEEPEST_DELEGATE} levels`;
  }
  if (call.ref !== undefined && !grant.retrieval.refs.some((ref) => ref === call.ref)) {
    return `it may read only ${grant.retrieval.refs.join(" and ")} pages`;
  }
  if (call.missing || call.pages?.some((page) => !coversPage(grant.retrieval, page))) {
    return `there is no such ${builtInRow(call)?.store === "skills" ? "skill" : "page"} within its scope`;
  }
  if (call.proposes === "protected") return "it would change a protected file";
  for (const file of call.files) {
    const fault = fileFault(grant, file, use);
    if (fault !== undefined) return `${file.arg} ${fault}`;
  }
  return undefined;
}

/** Whether a call changes settings that need a person. `marked` is whether its session has an untrusted mark. */
export function changesSettings(call: Call, changes: boolean, marked: boolean): boolean {
  const classes = [call.proposes, ...(changes ? call.files.map((file) => file.settings) : [])];
  return classes.includes("client_settings") || (marked && classes.includes("settings"));
}

/** Whether a page's path, type and locale are in scope. A page with no type or locale fails a scope that lists some. */
export function coversPage({ path, types, locales }: Retrieval, page: PageFacts): boolean {
  const among = (allowed: readonly string[] | undefined, value: string | undefined) =>
    allowed === undefined || (value !== undefined && allowed.includes(value));
  const climbs = page.path.split("/").includes("..");
  return !climbs && isWithin(path, page.path) && among(types, page.type) && among(locales, page.locale);
}

/** Whether a file is neither in the workspace, nor a client's own that may be used in this way. */
export function isOutside({ workspace }: Grant, { places, client }: LocalFile, use: FileUse): boolean {
  if (!use.outbound && (client === "changes" || (client === "reads" && !use.changes))) return false;
  return !places.every((place) => workspace.some((folder) => isWithin(folder, place)));
}

function fileFault(grant: Grant, file: LocalFile, use: FileUse): string | undefined {
  if (file.places.length === 0) return NOT_WITHIN;
  if (file.state === "inside") return "names Mastbound's own state, which is protected";
  // A yes would open another file than the one that was meant, or none.
  if (file.client === "shadowed") return "names a file that exists only in the sandbox";
  const isPlainRead = !use.changes && !use.outbound && file.state === "apart" && file.home === undefined;
  if (isOutside(grant, file, use) && !(isPlainRead && grant.ask_about?.includes("outside_reads")))
    return NOT_WITHIN;
  if (file.state === "holds" && (use.changes || use.outbound)) {
    return "holds Mastbound's own state, which is protected";
  }
  return file.protected && use.changes ? "is a protected file, or a folder that holds one" : undefined;
}

/** The hosts that something may reach. */
export type HostGrant = Pick<Grant, "hosts">;

/** Whether a declaration lists this exact host. The keywords `local` and `open_web` are not host names. */
export function namesHost(grant: HostGrant, host: string): boolean {
  return host !== OPEN_WEB && host !== LOCAL && grant.hosts.includes(host);
}

/** Whether a declaration covers a host, by its name or as part of the open web. */
export function reachesHost(grant: HostGrant, host: string): boolean {
  return namesHost(grant, host) || grant.hosts.includes(OPEN_WEB);
}

/** The private source of a page that is fetched with credentials. Any other page is public. */
export function signedInSources({ signedIn = [] }: Grant, { host = "", secure }: Call): string[] {
  return secure && signedIn.includes(host) ? [`host:${host}`] : [];
}

/**
 * Whether an allowed host may be reached after its DNS lookup. `global` says whether each address is on the
 * public internet. A non-public address is allowed only for a host that every declaration lists by name.
 */
export function mayConnect(grants: readonly HostGrant[], host: string, global: readonly boolean[]): boolean {
  return global.every(Boolean) || grants.every((grant) => namesHost(grant, host));
}
