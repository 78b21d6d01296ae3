import type { Machine } from "../../config/machine.js";
import type { CallRequest } from "../../core/call/request.js";
import type { JsonObject } from "../../core/gate/json.js";
import type { Marks } from "../../core/gate/marks.js";
import type { ClientFolders } from "../../core/resolve/outside.js";
import type { Author } from "../../core/sessions/conversations.js";
import type { Shown } from "./context.js";

/** A tool of the gateway's, which decides the call itself. */
interface GatewayUse {
  readonly kind: "gateway";
  readonly name: string;
  readonly args: JsonObject;
}

/** A client's tool call, translated: a request for the guard, or a call that the gateway will decide. */
export type Use = CallRequest | GatewayUse;

/** A hook event, in a form that is the same for every client. */
export type HookEvent =
  /** A conversation begins with nothing in it but its instruction files, and whatever `marks` says. */
  | { readonly kind: "opened"; readonly cleared: boolean; readonly marks?: Marks }
  /** A conversation begins, or goes on, with whatever it held before. */
  | { readonly kind: "resumed" }
  | { readonly kind: "prompt"; readonly text: string; readonly author: Author; readonly pullsIn: boolean }
  /** The client says something to its model in the course of a task. */
  | { readonly kind: "notice" }
  /**
   * `promptsAfter` lists the prompt authors for which the client is sure to show its own approval prompt for
   * this call.
   */
  | {
      readonly kind: "call";
      readonly id: string;
      readonly use: Use;
      readonly promptsAfter?: readonly Author[];
      /** Whether the client is in a mode in which its own prompt would be needless for a confined command. */
      readonly sparesPrompt?: boolean;
      /** The input of a call to its POSIX shell, which a hook may rewrite. */
      readonly shell?: JsonObject;
      /** Whether that shell starts each command where the main agent's last one ended. */
      readonly keepsCd?: boolean;
      /** The input that it must run with if it passes, since only that much was decided. */
      readonly instead?: JsonObject;
      /** Whether the client runs it by itself, as it stands, and reports no outcome. */
      readonly inline?: boolean;
      /** The subagent that makes it. It is empty for the main agent, and left out if the client does not say. */
      readonly subagent?: string;
      /** The client's record of the conversation, and a pattern that this matches once the call is over. */
      readonly transcript?: { readonly file: string; readonly pattern: string };
    }
  /** A file is read, either for a call that has been seen or for none. */
  | { readonly kind: "read"; readonly use: CallRequest; readonly content: string }
  | { readonly kind: "outcome"; readonly id: string; readonly result: JsonObject }
  /** A call was not run after all. */
  | { readonly kind: "dropped"; readonly id: string }
  | { readonly kind: "closed" };

/** A call that is about to run. */
export type CallEvent = Extract<HookEvent, { kind: "call" }>;

/** An event, with its conversation and the client's working folder. */
export interface HookInput {
  readonly conversation: string;
  readonly cwd: string;
  readonly event: HookEvent;
}

/** A hook's answer. `pass` means no objection: the client's own rules and prompts still apply. */
export type HookAnswer =
  | { readonly kind: "pass" }
  /** The client must run this input instead of the model's. An `unconfined` one must not skip the client's prompt. */
  | { readonly kind: "rewrite"; readonly input: JsonObject; readonly unconfined?: boolean }
  /** `input` is what the client runs if the person approves. */
  | { readonly kind: "ask" | "deny"; readonly reason: string; readonly input?: JsonObject };

/** What an adapter is told besides the payload. */
export interface AdapterOptions {
  /** Whether a person has vouched that they type every prompt of a client that does not say. */
  readonly typed: boolean;
  /** Looks up a variable that the client has set. */
  readonly given: (name: string) => string | undefined;
  /** Whether the gateway would offer the agent a tool of this name. */
  readonly isGatewayTool: (name: string) => boolean;
}

/** What an adapter is told in order to find its client's folders. */
export interface ClientPlaces extends Pick<Shown, "folders">, Pick<AdapterOptions, "given"> {
  /** The folder of the config. */
  readonly project: string;
}

/** A real folder in which a client keeps the plans of every project. */
export interface SharedPlans {
  readonly folder: string;
  /** Whether the client itself says that a file there is this conversation's. */
  readonly isCurrent?: (place: string) => boolean;
}

/** The folders outside the workspace in which a client keeps files for its model. */
export interface OwnFolders extends Pick<ClientFolders, "reads" | "changes"> {
  readonly plans?: SharedPlans;
}

/** The adapter for one hook client. It only translates events and answers, and decides nothing. */
export interface HookClient {
  /** Lists what the client shows its model automatically, given a person's home folder and environment. */
  readonly shown: (home: string, env: Machine["env"]) => Shown;
  /** Whether its rewritten lines must be free of escapes, as `Exec.encodes` says. */
  readonly encodes?: boolean;
  readonly ownFolders: (payload: JsonObject, places: ClientPlaces) => OwnFolders;
  readonly read: (payload: JsonObject, reading: AdapterOptions) => HookInput;
  /** What to print, if anything. */
  readonly write: (answer: HookAnswer, event: HookEvent) => JsonObject | undefined;
}
