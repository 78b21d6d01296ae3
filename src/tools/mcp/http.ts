import { type RequestId, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { MESSAGE_BYTES } from "../../base/limits.js";
import type { Launch } from "../../config/integration.js";

const NEWLINE = 10;
const RETURN = 13;

/** What the SDK would not tell its caller. */
export interface HttpEvents {
  /** A message has run past the size limit. */
  readonly onTooLarge: () => void;
  /** A request's stream has ended for good, with or without its answer. */
  readonly onStreamEnd: (id: RequestId) => void;
}

/** The transport to a Streamable HTTP server. */
export function httpTransport(
  { url, headers }: Extract<Launch, { kind: "http" }>,
  { onTooLarge, onStreamEnd }: HttpEvents,
): Transport {
  const transport: Transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    fetch: async (target, init) => {
      // A redirect could take the call, and its credentials, to a host that nobody declared.
      const response = await fetch(target, { ...init, redirect: "error" });
      const events = response.headers.get("content-type")?.includes("text/event-stream") === true;
      return response.body
        ? new Response(response.body.pipeThrough(limited(events, onTooLarge)), response)
        : response;
    },
  });
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!("method" in message && "id" in message)) return send(message, options);
    return send(message, { onRequestStreamEnd: () => onStreamEnd(message.id), ...options });
  };
  return transport;
}

/** Fails a body once it is too long; or, in a stream of events, once one event is. */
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
