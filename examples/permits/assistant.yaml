name: assistant
kind: task
purpose: Answer mail and keep notes
autonomy: publish
tools:
  - { name: [mail.read, mail.send], host: mail.example }
  - { name: crm.lookup, host: crm.example }
  - { name: web.fetch, host: open_web }
  - { name: pay.refund, host: pay.example }
  - { name: [files.read, files.write], host: local }
budget: { steps: 25, tool_calls: 15, duration: 10m }
permits:
  - { tools: [mail.read], args: any }
  - tools: [mail.send]
    args: { to: { domain: acme.example }, subject: { links: none }, body: { links: none } }
    may_carry: [mail]
    times: 3
