import { type KeyboardEvent, type ReactNode, useContext, useEffect, useRef, useState } from "react";
import { decodeText } from "../../src/core/base/decoding.js";
import { MESSAGE_BYTES, tooLarge } from "../../src/core/base/limits.js";
import { idOf } from "../../src/core/gate/access.js";
import { LiveContext, useAction } from "../live.js";
import { post } from "../server.js";
import { useUnsent } from "../unsent.js";
import { type Fields, Form, FormProblem } from "./form.js";
import { numbered } from "./page.js";
import { Text } from "./text.js";

/** The run that a message has started. */
interface Started {
  readonly run: string;
  readonly session: string;
}

/**
 * The form in which a person types a goal. Without `chat` it starts a new one. Its children stand before the
 * button, and may choose the `agent` and the `route`. While `working`, one can type but not send.
 */
export function Composer(props: {
  chat?: { agent: string; session: string };
  working?: boolean;
  onSent: (started: Started) => void;
  children?: ReactNode;
}) {
  const { chat, working = false, onSent, children } = props;
  const { act, busy, problem } = useAction();
  const [goal, setGoal] = useUnsent(`${idOf(useContext(LiveContext))} ${chat?.session ?? "new"}`);
  const [files, setFiles] = useState<readonly File[]>([]);
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  useEffect(() => {
    // On a touch screen, the focus would open a keyboard over the chat.
    if (matchMedia("(pointer: coarse)").matches) return;
    box.current?.focus({ preventScroll: true });
    box.current?.setSelectionRange(box.current.value.length, box.current.value.length);
  }, []);
  const send = async (field: Fields) => {
    box.current?.focus({ preventScroll: true });
    const started = await post<Started>(`/api/v1/agents/${chat?.agent ?? field("agent")}/tasks`, {
      goal: field("goal"),
      typed: true,
      route: field("route"),
      session: chat?.session,
      attachments: await Promise.all(files.map(attachmentOf)),
    });
    // What was typed while it was on its way stays.
    const typed = box.current?.value ?? goal;
    setGoal(typed.startsWith(goal) ? typed.slice(goal.length) : typed);
    setFiles((chosen) => chosen.filter((file) => !files.includes(file)));
    onSent(started);
  };
  return (
    <div className="composer">
      <FormProblem form={box.current?.form} problem={problem} />
      <Form onSend={(field) => working || act(() => send(field))}>
        <label className="wide">
          Message
          <textarea
            ref={box}
            name="goal"
            required
            placeholder="What you type or paste counts as your own words. Attach what others wrote."
            value={goal}
            onChange={({ target }) => setGoal(target.value)}
            onKeyDown={sendOnEnter}
          />
        </label>
        {files.length > 0 && <Attached files={files} onChange={setFiles} />}
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            setFiles([...files, ...(target.files ?? [])]);
            target.value = "";
          }}
        />
        <div className="actions wide">
          <button type="button" className="button" onClick={() => picker.current?.click()}>
            Attach…
          </button>
          {children}
          <button type="submit" className="button primary" aria-disabled={busy || working}>
            Send
          </button>
        </div>
      </Form>
    </div>
  );
}

function Attached({ files, onChange }: { files: readonly File[]; onChange: (files: File[]) => void }) {
  return (
    <p className="attached wide">
      <span className="aside">Untrusted and private:</span>
      {numbered(files).map(([at, file]) => (
        <button
          key={at}
          type="button"
          className="button"
          aria-label={`Remove ${file.name}`}
          onClick={() => onChange(files.toSpliced(at, 1))}
        >
          <Text>{file.name}</Text> ×
        </button>
      ))}
    </p>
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
