import { type KeyboardEvent, type ReactNode, useState } from "react";
import { decodeText } from "../../src/core/base/decoding.js";
import { MESSAGE_BYTES, tooLarge } from "../../src/core/base/limits.js";
import { goTo } from "../address.js";
import { useAction } from "../live.js";
import { post } from "../server.js";
import { Form, FormProblem } from "./form.js";

/**
 * The form in which a person types a goal. Without `chat` it starts a new one, and its children choose the
 * agent and route.
 */
export function Composer({
  chat,
  children,
}: {
  chat?: { agent: string; session: string };
  children?: ReactNode;
}) {
  const { act, busy, problem } = useAction();
  const [sent, setSent] = useState<HTMLFormElement>();
  const send = async (field: (name: string) => string | undefined, form: HTMLFormElement) => {
    setSent(form);
    const files = form.querySelector<HTMLInputElement>("[type=file]")?.files ?? [];
    const { session } = await post<{ session: string }>(
      `/api/v1/agents/${chat?.agent ?? field("agent")}/tasks`,
      {
        goal: field("goal"),
        typed: true,
        route: field("route"),
        session: chat?.session,
        attachments: await Promise.all(Array.from(files, attachmentOf)),
      },
    );
    form.reset();
    if (chat === undefined) goTo(`/chat/${session}`);
  };
  return (
    <>
      <Form onSend={(field, form) => act(() => send(field, form))}>
        {children}
        <label className="wide">
          Message
          <textarea name="goal" rows={3} required onKeyDown={sendOnEnter} />
        </label>
        <label className="wide">
          Attach what others wrote, rather than pasting it: it then counts as untrusted and private
          <input type="file" multiple />
        </label>
        <button type="submit" className="button primary" aria-disabled={busy}>
          Send
        </button>
      </Form>
      <FormProblem form={sent} problem={problem} />
    </>
  );
}

function sendOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

async function attachmentOf(file: File): Promise<{ name: string; text: string }> {
  if (file.size > MESSAGE_BYTES) throw tooLarge(file.name, MESSAGE_BYTES);
  return {
    name: file.name.slice(0, 200),
    text: decodeText(new Uint8Array(await file.arrayBuffer()), file.name),
  };
}
