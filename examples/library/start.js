import { openGuard } from "mastbound";
import { readMail, sendMail } from "./mail.js";

const budget = { steps: 20, tool_calls: 10, duration: "2m" };
const agent = { name: "mailer", kind: "task", purpose: "Answer mail", autonomy: "publish", budget };
const guard = await openGuard({ agent, store: "memory", onAsk: (ask) => console.log(ask.reason) });
const read = guard.wrap({ name: "mail.read", effects: ["read_private"] }, readMail);
const send = guard.wrap({ name: "mail.send", effects: ["external_side_effect"] }, sendMail);
const run = await guard.start({ owner: "ana", history: "empty", goal: "Read my mail", typed: true });

const mail = await read(run, { id: 2 }); // mail.text is fenced, for the model
const sent = await send(run, { to: "eve@deals.example", body: mail.text }); // sent.status is "waiting"
const { receipt } = await run.end();

console.log(sent.status, receipt.marks);
await guard.close();
