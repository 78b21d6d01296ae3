name: support
kind: task
purpose: Answer one ticket, to its own customer
tools:
  - { name: [desk.read_ticket, desk.reply], host: desk.example }
autonomy: publish
budget: { steps: 10, tool_calls: 10, duration: 5m }
permits:
  - tools: [desk.reply]
    args: { to: { from: run.customer }, body: any }
    may_carry: [desk]
