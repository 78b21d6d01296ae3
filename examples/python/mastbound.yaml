functions:
  desk: { host: desk.example }
labels:
  desk.read_ticket: { effects: [read_private], content: all }
  desk.reply: { effects: [external_side_effect], result: system, private: false, content: [body] }
