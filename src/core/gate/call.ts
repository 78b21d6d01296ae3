import type { Operation } from "./grant.js";
import type { JsonObject } from "./json.js";
import type { Marks } from "./marks.js";
import type { Step } from "./permits/terms.js";
import type { FileClass, SettingsClass } from "./protected.js";

/** A call, with every fact that the rules need already looked up. No fact is taken from the caller. */
export interface Call extends Operation {
  readonly args: JsonObject;
  /** The host that the tool's integration really has, or that `fetch_url` is sent to. */
  readonly host?: string;
  /** Whether `fetch_url` would send credentials over this URL, if it had any for the host. */
  readonly secure?: boolean;
  /** Whether the tool's definition is missing from the lock file, or differs from it. */
  readonly unpinned?: boolean;
  /** One entry for each value in the label's `paths`. */
  readonly files: readonly LocalFile[];
  /** The ref that a page operation reads. */
  readonly ref?: string;
  /** The page that a page operation names: as it is and, for an edit, also as it would become. */
  readonly pages?: readonly PageFacts[];
  /** Whether it names a page or skill that does not exist. The refusal is the same as for one out of scope. */
  readonly missing?: boolean;
  /** The marks that the drafts, memories or files which it names have kept from whoever wrote them. */
  readonly inherited?: Marks;
  /** What a desktop operation's reference stands for, in the outline that the host last gave. */
  readonly element?: { readonly role: string; readonly name: string; readonly editable: boolean };
  /** The strictest class among the files that a confined command tried to change, or that an unlabelled tool's arguments mention. */
  readonly proposes?: FileClass;
  /** Whether a confined command asks for packages that `mayFetch` does not allow. */
  readonly newPackages?: boolean;
  /** For the capability `plan`: those of its steps that could be read. */
  readonly steps?: readonly Step[];
  /** For a client's own shell: the words of each command in its line, if nothing in that line is expanded. */
  readonly commands?: readonly (readonly string[])[];
  /** Whether its tool may run the project's code on this machine, outside the sandbox. */
  readonly startsCommand?: boolean;
  /** Whether it holds a tripwire's value. That is refused exactly as a paused agent's call is. */
  readonly tripped?: boolean;
  /** When it is decided, in milliseconds. Without it, no grant counts as being watched. */
  readonly at?: number;
  /** Whether the reviewer, a second model, stopped it. */
  readonly stopped?: boolean;
  /** How the texts that permits test were parsed, by text. */
  readonly readings: ReadonlyMap<string, ParsedText>;
}

/** Where a value in a label's `paths` really leads. */
export interface LocalFile {
  /** The argument's dotted name. */
  readonly arg: string;
  /** Its absolute path and, if that is a link, the link's target. Empty if it is no usable path. */
  readonly places: readonly string[];
  /** For a file of `also_writes`: the place that was given. */
  readonly from?: string;
  readonly exists: boolean;
  /** Whether it is the state folder or lies in it, or is a folder that holds it. */
  readonly state: "inside" | "holds" | "apart";
  /** Whether it is a protected file, or a folder that holds one. */
  readonly protected: boolean;
  /** Given if it is a settings file, or a folder that holds one. */
  readonly settings?: SettingsClass;
  /**
   * Given if it lies outside the workspace, in a folder that a hooked client lets its model read, or also change. It is
   * `shadowed` if the client's confined commands have another file at that path, in their own /tmp.
   */
  readonly client?: "reads" | "changes" | "shadowed";
  /** Given if it lies outside the workspace, and is hidden in the home folder, or holds that folder. */
  readonly home?: "hidden" | "holds";
  /** Whether following a symlink added a path segment that came from neither the caller nor the config. */
  readonly renamed: boolean;
}

/** What retrieval scopes test of a page. */
export interface PageFacts {
  readonly path: string;
  readonly type?: string;
  readonly locale?: string;
}

/** What a text was parsed as. A field is left out if it is uncertain, and then matches no condition. */
export interface ParsedText {
  /** The domain of a single mail address, or the host of a URL, in lower-case ASCII. */
  readonly domain?: string;
  /** The scheme of a URL, without its colon. */
  readonly scheme?: string;
  /** As in `LocalFile`. */
  readonly places?: readonly string[];
  readonly linkless?: boolean;
  /** For an argument in a label's `urls`: other ways to write the same address, such as without `https://`. */
  readonly spellings?: readonly string[];
}
