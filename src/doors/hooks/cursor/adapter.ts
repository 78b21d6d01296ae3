import { join } from "node:path";
import { elementsOf, isList, type JsonObject } from "../../../core/gate/json.js";
import type { AdapterOptions, HookClient, HookEvent, Use } from "../client.js";
import { foldersOf, pathsOf, reachOf } from "../paths.js";
import { folderFrom, nameAt, objectAt, pullsIn, realFolder, textAt, unreadable } from "../payload.js";
import { onFiles, other, plain } from "../tools.js";

const MCP_PREFIX = "MCP:";

/** The argument names under which Cursor has been seen to send a path. It documents only the arguments of `Shell`. */
const PATH_KEYS = ["file_path", "path", "target_file", "target_directory", "target_notebook"];

/** Cursor's hooks. Cursor does not enforce an `ask` before a tool, so it is never sent one. */
export const cursor: HookClient = {
  // No event of Cursor's says that a conversation starts empty, so each is marked for all that it may hold.
  shown: (home) => ({ instructions: [], folders: [join(home, ".cursor")] }),
  ownFolders: (_, { folders: [own = ""] }) => ({
    changes: [],
    reads: [],
    plans: { folder: join(realFolder(own), "plans") },
  }),
  read(payload, reading) {
    const cwd = folderFrom(payload.cwd || elementsOf(payload.workspace_roots ?? null)[0]);
    return { conversation: nameAt(payload, "conversation_id"), cwd, event: eventOf(payload, cwd, reading) };
  },
  write(answer, { kind }): JsonObject {
    if (answer.kind === "pass") {
      // Under `failClosed`, silence is a failure.
      if (kind === "call" || kind === "read") return { permission: "allow" };
      return kind === "prompt" ? { continue: true } : {};
    }
    if (answer.kind === "rewrite") return { permission: "allow", updated_input: answer.input };
    const denial = { permission: "deny", user_message: answer.reason };
    return kind === "call" ? { ...denial, agent_message: answer.reason } : denial;
  },
};

function eventOf(payload: JsonObject, cwd: string, reading: AdapterOptions): HookEvent {
  const id = () => nameAt(payload, "tool_use_id");
  switch (nameAt(payload, "hook_event_name")) {
    case "beforeSubmitPrompt": {
      const text = textAt(payload, "prompt");
      const attached = isList(payload.attachments) && payload.attachments.length > 0;
      const author = reading.typed ? "person" : "unknown";
      return { kind: "prompt", text, author, pullsIn: attached || pullsIn(text) };
    }
    case "preToolUse": {
      const use = useOf(nameAt(payload, "tool_name"), objectAt(payload, "tool_input"), cwd, reading);
      return {
        kind: "call",
        id: id(),
        use,
        shell: payload.tool_name === "Shell" ? objectAt(payload, "tool_input") : undefined,
      };
    }
    case "beforeReadFile":
      return {
        kind: "read",
        use: onFiles("read", pathsOf(payload.file_path, cwd)),
        content: textAt(payload, "content"),
      };
    case "postToolUse":
      return { kind: "outcome", id: id(), result: { output: payload.tool_output ?? null } };
    case "postToolUseFailure":
      if (payload.failure_type === "permission_denied") return { kind: "dropped", id: id() };
      return { kind: "outcome", id: id(), result: { output: payload.error_message ?? null, isError: true } };
    case "sessionEnd":
      return { kind: "closed" };
    default:
      throw unreadable("is of an event that Mastbound does not take");
  }
}

function useOf(name: string, input: JsonObject, cwd: string, { isGatewayTool }: AdapterOptions): Use {
  const paths = PATH_KEYS.flatMap((key) => (input[key] ? pathsOf(input[key], cwd) : []));
  const folders = paths.length > 0 ? paths : foldersOf(undefined, cwd);
  switch (name) {
    case "Read":
      return onFiles("read", paths);
    case "Grep":
      return onFiles("search", [...folders, ...reachOf(input.glob || "*", folders)]);
    case "List":
      return onFiles("search", folders);
    case "Write":
      return onFiles("edit", paths, { change: input });
    case "Delete":
      return onFiles("delete", paths);
    case "Shell":
      return plain("shell.run", { cwd, ...input });
    case "WebFetch":
      return plain("web.fetch", input);
    case "WebSearch":
      return plain("web.search", input);
    case "Task":
      return plain("client.agent", input);
    default: {
      // It does not say which server a tool is of.
      const tool = name.slice(MCP_PREFIX.length);
      const ours = name.startsWith(MCP_PREFIX) && isGatewayTool(tool);
      return ours ? { kind: "gateway", name: tool, args: input } : other(name, input);
    }
  }
}
