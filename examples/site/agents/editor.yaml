name: editor
kind: task
purpose: Keep the refund pages right
capabilities:
  [list_pages, search_pages, read_page, write_page, publish, list_skills, read_skill, remember, recall]
retrieval: { ref: [live, draft], path: /refunds }
skills: [skills/house-style]
memory: { retention: 30d }
ask_first: [write_page, publish] # a person sees each change, as a diff
autonomy: publish
budget: { steps: 100, tool_calls: 0, duration: 1h }
permits:
  - { tools: [remember, recall], args: any }
