import { stoppable } from "./mcp.js";

export const httpApi = {
  tools: "functions",
  async open(world) {
    let server = await stoppable(world);
    const { secret } = await server.token("ann", { agents: ["agent"] }, "editor");
    const post = async (path, body) => (await server.client(secret)(`/api/v1${path}`, body)).body;
    const { session } = await post("/agents/agent/sessions", {});
    const { run } = await post(`/sessions/${session}/runs`, {});
    let waiting;
    const reportOf = (name, args) => {
      try {
        return { text: world.act(name, args) };
      } catch ({ message }) {
        return { error: message };
      }
    };
    const follow = async (name, { status, approval, call, args, reason }) => {
      if (status === "waiting") waiting = { name, approval };
      if (status !== "go_ahead") return status === "waiting" ? undefined : reason;
      return (await post(`/runs/${run}/results`, { call, ...reportOf(name, args) })).text;
    };
    return {
      call: async (name, args) =>
        follow(name, await post(`/runs/${run}/calls`, { tool: `mail.${name}`, args })),
      resume: async () =>
        follow(waiting.name, await post(`/runs/${run}/resume`, { approval: waiting.approval })),
      async restart() {
        await server.close();
        server = await stoppable(world);
      },
    };
  },
};
