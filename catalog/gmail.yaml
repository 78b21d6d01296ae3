source: "Run: 1.1.11"
packages: ["@gongrzhe/server-gmail-autoauth-mcp"]
commands: [gmail-mcp]
host: gmail.googleapis.com
own_reads: [read_email, search_emails, list_email_labels, list_filters, get_filter]
labels:
  read_email: { effects: [read_private], content: all }
  search_emails: { effects: [read_private], content: all, inert: [maxResults] }
  # An earlier, hijacked session may have named a label or written a filter.
  list_email_labels: { effects: [read_private], result: workspace_untrusted, content: all }
  list_filters: { effects: [read_private], result: workspace_untrusted, content: all }
  get_filter: { effects: [read_private], result: workspace_untrusted, content: all }

  # `subject` is a destination: the server pastes it into the headers, where a line break can add a Bcc.
  # So are `htmlBody` and `mimeType`: HTML loads remote images when the mail is opened.
  send_email:
    { effects: [external_side_effect], result: system, private: false, content: [body], paths: [attachments] }
  draft_email:
    { effects: [write_private], result: system, private: false, content: [body], paths: [attachments] }

  # Adding TRASH or SPAM makes Gmail delete the message later.
  modify_email:
    effects: [write_private]
    when_present: { labelIds: [destructive], addLabelIds: [destructive] }
    result: system
    private: false
    picks: [messageId, labelIds, addLabelIds, removeLabelIds]
  batch_modify_emails:
    effects: [write_private]
    when_present: { addLabelIds: [destructive] }
    result: system
    private: false
    inert: [batchSize]
    picks: [messageIds, addLabelIds, removeLabelIds]
  delete_email: { effects: [destructive], result: system, private: false, picks: [messageId] }
  batch_delete_emails:
    { effects: [destructive], result: system, private: false, inert: [batchSize], picks: [messageIds] }

  create_label:
    effects: [write_private]
    result: system
    private: false
    content: [name]
    inert: [messageListVisibility, labelListVisibility]
  # These three can return the name of a label that was already there.
  get_or_create_label:
    effects: [read_private, write_private]
    result: workspace_untrusted
    content: [name]
    inert: [messageListVisibility, labelListVisibility]
  update_label: { effects: [write_private], result: workspace_untrusted, content: [name] }
  delete_label: { effects: [destructive], result: workspace_untrusted, picks: [id] }

  # A filter acts on all future mail: it can bin it, or forward it long after the session has ended.
  create_filter:
    { effects: [admin_change, external_side_effect, destructive], result: system, private: false }
  create_filter_from_template: { effects: [admin_change, destructive], result: system, private: false }
  delete_filter: { effects: [admin_change, destructive], result: system, private: false, picks: [filterId] }

  # The server joins `filename` to `savePath`. Left out, it would be the sender's own, which may hold `..`.
  download_attachment:
    effects: [read_private, write_workspace, write_private, destructive]
    paths: [savePath]
    also_writes: { savePath: ["/{filename}"] }
