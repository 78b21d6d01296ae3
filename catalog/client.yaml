# The tools by which a hooked coding agent runs its own conversation.
host: local
labels:
  # To-do lists, plans, and questions to the person.
  plan: { effects: [read_public], result: system, private: false, content: all }
  # A subagent's own calls are decided one by one. Its report may hold anything that it read.
  agent: { effects: [read_workspace], content: all }
  skill: { effects: [read_workspace], result: workspace_untrusted, content: all }
