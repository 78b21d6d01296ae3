# Labels for the imaginary tools in docs/permits.md.
mail.read: { effects: [read_private], content: all }
mail.send: { effects: [external_side_effect], result: system, private: false, content: [subject, body] }
crm.lookup: { effects: [read_private], result: system, content: all }
web.fetch: { effects: [network_egress], private: false }
pay.refund: { effects: [external_side_effect], result: system, private: false }
files.read: { effects: [read_workspace], result: workspace_untrusted, paths: [path] }
files.write: { effects: [write_workspace], result: system, private: false, paths: [path], content: [content] }
