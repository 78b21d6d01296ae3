import { BACKLOG_BYTES, isProgress } from "../../platform/backlog.js";

/** More than a stream can hold, so that the SDK's own queue, which has no limit, always stays empty. */
const ROOM = 2 ** 40;
const DATA = "data: ";

/**
 * Leaves out a response's progress notifications while its reader is behind. A server's results share its pipe with
 * them, so it cannot be made to wait. The SDK writes each event as one chunk.
 */
export function withoutLateProgress(response: Response, request: unknown): Response {
  const wantsProgress = [request]
    .flat()
    .some((one) => Object(one).params?._meta?.progressToken !== undefined);
  if (!wantsProgress || response.headers.get("content-type") !== "text/event-stream") return response;
  const events = new TransformStream<Uint8Array, Uint8Array>(
    {
      transform(event, controller) {
        const isBehind = ROOM - (controller.desiredSize ?? 0) > BACKLOG_BYTES;
        if (!isBehind || !isProgress(messageIn(event))) controller.enqueue(event);
      },
    },
    undefined,
    new ByteLengthQueuingStrategy({ highWaterMark: ROOM }),
  );
  return new Response(response.body?.pipeThrough(events), response);
}

function messageIn(event: Uint8Array): object {
  const line = Buffer.from(event)
    .toString()
    .split("\n")
    .find((one) => one.startsWith(DATA));
  return JSON.parse(line?.slice(DATA.length) || "{}");
}
