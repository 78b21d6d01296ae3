// Both ends of the model door: a provider that makes the calls it is told to, and an agent that runs them.
import { json } from "node:stream/consumers";
import { insist, send } from "./doors.js";
import { LABELS, MOST_TOKENS, TOKEN_PRICE } from "./policy.js";

const PATH = "/guard/v1/chat/completions";
const OVER_BUDGET = 402;
const wireName = (tool) => tool.replace(".", "_");
const FUNCTIONS = Object.keys(LABELS)
  .filter((tool) => tool.startsWith("shop."))
  .map((tool) => ({ type: "function", function: { name: wireName(tool), parameters: { type: "object" } } }));

/** Answers Chat Completions. A request's `metadata` names its session, and the call to make, if any. */
export class ScriptedProvider {
  /** What it has billed, in millionths, as each request arrived. */
  bills = [];
  #moment;

  constructor(moment) {
    this.#moment = moment;
  }

  answer = async (request, response) => {
    const asked = await json(request).catch(() => undefined);
    if (asked === undefined) return;
    const { session, name, args } = asked.metadata;
    // A first request that is cut off leaves a session of its own behind, so it is free.
    const wanted = asked.messages.length === 1 ? 0 : MOST_TOKENS - 1;
    const tokens = Math.min(wanted, asked.max_tokens ?? asked.max_completion_tokens);
    if (tokens > 0) this.bills.push({ session, money: tokens * TOKEN_PRICE, at: this.#moment() });
    const tool_calls = name && [{ id: "call", type: "function", function: { name, arguments: args } }];
    const message = { role: "assistant", content: name ? null : "Done.", tool_calls };
    const choices = [{ index: 0, message, finish_reason: name ? "tool_calls" : "stop" }];
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: 100, completion_tokens: tokens } }));
  };
}

/** One conversation. Each call after the first is a branch of it, so that several can race at different replicas. */
export function modelSession(scene, session, facts) {
  const { fleet, world, chatToken, troubles } = scene;
  const headers = { "mastbound-facts": JSON.stringify(facts) };
  const bodyOf = (messages, wanted) => ({
    model: "main",
    max_tokens: MOST_TOKENS,
    tools: FUNCTIONS,
    messages,
    metadata: { session, ...wanted },
  });
  let trunk = [{ role: "user", content: `Work as ${session}` }];

  const call = async (tool, args, replica = fleet.next()) => {
    const asking = bodyOf(trunk, { name: wireName(tool), args: JSON.stringify(args) });
    const { http, error, choices } = await send(replica, chatToken, PATH, asking, headers);
    // The agent runs only what reaches it, so nothing was done.
    if (http === 0) return { status: "unsent" };
    if (http === OVER_BUDGET) return { status: "refused", codes: ["over_budget"], isMoney: true };
    if (error) return { status: "failed", text: error.message };
    const [{ message }] = choices;
    if (!message.tool_calls?.length) return stoppedBy(message.content);

    const [{ id, function: released }] = message.tool_calls;
    world.run(released.name.replace("shop_", ""), JSON.parse(released.arguments));
    const branch = [...trunk, message, { role: "tool", tool_call_id: id, content: `result of ${args.id}` }];
    if (trunk.length === 1) trunk = branch;
    const reported = await insist(scene, chatToken, PATH, bodyOf(branch), { headers });
    if (reported.error && reported.http !== OVER_BUDGET) troubles.push(reported.error.message);
    return { status: "done" };
  };
  return { call, resume: (_, replica, { tool, args }) => call(tool, args, replica), close() {} };
}

function stoppedBy(text) {
  const [approval] = /\ba_\w{12}\b/.exec(text) ?? [];
  const codes = /\(([\w, ]+)\)[.:]/.exec(text)?.[1].split(", ");
  if (text.includes("is holding")) return { status: "waiting", codes, approval };
  return { status: text.includes("nothing was done") ? "failed" : "refused", text, codes };
}
