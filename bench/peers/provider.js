// A provider that streams a short reply at once, so that all that is timed is the way to it.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const event = (data) => `data: ${JSON.stringify(data)}\n\n`;

const server = createServer(async (request, response) => {
  await json(request);
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.write(event({ choices: [{ index: 0, delta: { content: "Hello." }, finish_reason: "stop" }] }));
  const usage = { prompt_tokens: 500, completion_tokens: 2 };
  setTimeout(() => response.end(`${event({ choices: [], usage })}data: [DONE]\n\n`), 1);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
