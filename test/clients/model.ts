// A model that makes the calls that it is given, in the three forms that the clients' makers serve.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map(({ text = "" }) => text).join("\n");

/** Each form: the events that make a `call` or end the turn, and where a request has the result of a call. */
export const WIRES = {
  anthropic: {
    path: /^\/v1\/messages(\?|$)/,
    events(call) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const message = { id: `msg_${call?.id}`, type: "message", role: "assistant", content: [], usage };
      const [content_block, delta] = call
        ? [
            { type: "tool_use", id: call.id, name: call.name, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
          ]
        : [
            { type: "text", text: "" },
            { type: "text_delta", text: "Done." },
          ];
      return [
        { type: "message_start", message: { ...message, model: "scripted" } },
        { type: "content_block_start", index: 0, content_block },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
        { type: "message_stop" },
      ];
    },
    resultOf: ({ messages }, id) =>
      textOf(messages.flatMap(({ content }) => content).find((part) => part.tool_use_id === id)?.content),
  },
  openai: {
    path: /^\/v1\/responses$/,
    events(call) {
      const response = { id: `resp_${call?.id}` };
      const named = { call_id: call?.id, name: call?.name, namespace: call?.namespace };
      const item = !call
        ? { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] }
        : typeof call.input === "string"
          ? { type: "custom_tool_call", ...named, input: call.input }
          : { type: "function_call", ...named, arguments: JSON.stringify(call.input) };
      return [
        { type: "response.created", response },
        { type: "response.output_item.done", item },
        { type: "response.completed", response },
      ];
    },
    resultOf: ({ input }, id) =>
      textOf(input.find((item) => item.call_id === id && "output" in item)?.output),
  },
  google: {
    path: /:streamGenerateContent/,
    events(call) {
      const part = call
        ? { functionCall: { id: call.id, name: call.name, args: call.input } }
        : { text: "Done." };
      return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
    },
    resultOf({ contents }, id) {
      const parts = contents.flatMap(({ parts }) => parts);
      const { response = {} } =
        parts.find((part) => part.functionResponse?.id?.endsWith(id))?.functionResponse ?? {};
      return Object.values(response).join("\n");
    },
  },
};

/** Serves one form on loopback. `next` is given each request that offers tools, and gives the next call, if any. */
export async function serveModel(wire, next) {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST" || !wire.path.test(request.url)) return response.writeHead(404).end();
    const body = await json(request);
    const call = body.tools?.length > 0 ? await next(body) : undefined;
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of wire.events(call))
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
