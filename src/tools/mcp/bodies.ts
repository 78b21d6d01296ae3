import { MESSAGE_BYTES } from "../../base/limits.js";

const NEWLINE = 10;
const RETURN = 13;

/** A response whose body fails once it is too long; or, in a stream of events, once one event is. */
export function sizeLimited(response: Response, onTooLarge: () => void): Response {
  const events = response.headers.get("content-type")?.includes("text/event-stream") === true;
  return response.body
    ? new Response(response.body.pipeThrough(limited(events, onTooLarge)), response)
    : response;
}

function limited(events: boolean, onTooLarge: () => void): TransformStream<Uint8Array, Uint8Array> {
  let size = 0;
  let previous = 0;
  return new TransformStream({
    transform(chunk, controller) {
      if (!events) size += chunk.length;
      for (let at = 0; events && at < chunk.length && size <= MESSAGE_BYTES; at += 1) {
        const byte = chunk[at] ?? 0;
        size = byte === NEWLINE && previous === NEWLINE ? 0 : size + 1;
        if (byte !== RETURN) previous = byte;
      }
      if (size <= MESSAGE_BYTES) return controller.enqueue(chunk);
      onTooLarge();
      controller.error(new Error("the message is too large"));
    },
  });
}
