# The file tools of a hooked coding agent, under the names that Mastbound's hooks give them.
host: local
labels:
  read: { effects: [read_workspace], result: workspace_untrusted, paths: [path] }
  search: { effects: [read_workspace], result: workspace_untrusted, paths: [path] }
  write: { effects: [write_workspace], result: system, private: false, paths: [path], content: [content] }
  # Its result quotes the file around the change.
  edit: { effects: [write_workspace], result: workspace_untrusted, paths: [path], content: [change] }
  # A patch that deletes a file may edit others too.
  delete:
    { effects: [write_workspace, destructive], result: workspace_untrusted, paths: [path], content: [change] }
