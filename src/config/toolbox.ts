import type { Json, JsonObject } from "../gate/json.js";
import type { Integration } from "./integration.js";
import type { Project } from "./project.js";

/** How an act ended. */
export type Outcome =
  /** The tool answered. An MCP result with `isError` is one of these too. */
  | { readonly kind: "result"; readonly result: JsonObject }
  /** The server refused the request, in its own words. */
  | { readonly kind: "error"; readonly code: number; readonly message: string; readonly data?: Json }
  /** No answer came, so the tool may or may not have acted. The reason is in our words alone. */
  | { readonly kind: "lost"; readonly reason: string };

/** How far a long call has come. */
export interface Progress {
  readonly progress: number;
  readonly total?: number;
  readonly message?: string;
}

/** What bounds one act. */
export interface ActOptions {
  readonly timeout: number;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** One tool of a server that is running. */
export interface LiveTool {
  /** Its definition as the server gives it now, if it still has the tool. */
  readonly definition?: JsonObject;
  /** Calls the tool, and never one with another definition. It does not throw. */
  readonly act: (args: JsonObject, options: ActOptions) => Promise<Outcome>;
}

/** The way from the guard to the integrations. */
export interface Toolbox {
  /** Starts the server if need be. What it throws is shown to the model, so it quotes nothing of the server's. */
  readonly reach: (
    project: Project,
    integration: Integration,
    tool: string,
    args: JsonObject,
  ) => Promise<LiveTool>;
}
