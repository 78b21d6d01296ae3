// Runs the confinement that it is given as JSON, and prints how that ended. A test starts it as any user.
import { text } from "node:stream/consumers";
import { startConfined } from "../../dist/sandbox/confinement/sandbox.js";

try {
  const program = await startConfined(JSON.parse(process.argv[2]));
  program.stdin.end();
  program.socket?.on("connection", (socket) => socket.end("HTTP/1.0 200 OK\r\n\r\nfrom outside").resume());
  const [stdout, stderr, ending] = await Promise.all([
    text(program.stdout),
    text(program.stderr),
    program.ended,
  ]);
  console.log(JSON.stringify({ stdout, stderr, ...ending, changed: ending.changed() }));
} catch ({ code, message, hint }) {
  console.log(JSON.stringify({ code, message, hint }));
}
