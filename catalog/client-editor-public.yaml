# As client-editor, for a workspace in which nothing is private.
host: local
labels:
  read: { effects: [read_workspace], result: workspace_untrusted, private: false, paths: [path] }
  search: { effects: [read_workspace], result: workspace_untrusted, private: false, paths: [path] }
  write: { effects: [write_workspace], result: system, private: false, paths: [path], content: [content] }
  edit:
    {
      effects: [write_workspace],
      result: workspace_untrusted,
      private: false,
      paths: [path],
      content: [change],
    }
  delete:
    effects: [write_workspace, destructive]
    result: workspace_untrusted
    private: false
    paths: [path]
    content: [change]
