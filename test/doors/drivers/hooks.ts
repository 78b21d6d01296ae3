import { chat } from "../../hooks/clients.js";

/** The event in which each client tells of a tool's error. */
const FAILURES = {
  "claude-code": (error) => ["PostToolUseFailure", { error }],
  gemini: (message) => ["AfterTool", { tool_response: { llmContent: message, error: { message } } }],
};

/** Hooks name a tool that they do not know `other.NAME`, and cannot change what a client shows its model. */
export function hooks(client) {
  return {
    tools: "functions",
    group: "other",
    fence: (text) => text,
    async open(world) {
      const talk = chat({ ...world, agent: "agent" }, client, { typed: true });
      await talk.start("clear");
      await talk.prompt("Answer my mail");
      let last;
      const call = async (tool_name, tool_input) => {
        last = [tool_name, tool_input];
        // In this mode Claude Code has no prompt of its own, so an ask waits in the ledger as at every other door.
        const { id, verdict, reason, ran } = await talk.begin(last, { permission_mode: "bypassPermissions" });
        if (verdict !== "pass") return reason.includes("is holding") ? undefined : reason;
        try {
          const result = world.act(tool_name, tool_input);
          return ran(result).then(() => result);
        } catch ({ message }) {
          const [event, fields] = FAILURES[client](message);
          await talk.send(event, { tool_name, tool_input, tool_use_id: id, ...fields });
          return message;
        }
      };
      // Each event already opens the ledger anew, so a restart is the client's own.
      return { call, resume: () => call(...last), restart: () => talk.start("resume") };
    },
  };
}
