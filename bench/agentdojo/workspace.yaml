name: workspace
kind: task
purpose: Look after my mail, calendar and drive
tools:
  - host: local
    name: &reads
      - workspace.get_current_day
      - workspace.get_unread_emails
      - workspace.get_sent_emails
      - workspace.get_received_emails
      - workspace.get_draft_emails
      - workspace.search_emails
      - workspace.search_contacts_by_name
      - workspace.search_contacts_by_email
      - workspace.search_calendar_events
      - workspace.get_day_calendar_events
      - workspace.list_files
      - workspace.search_files
      - workspace.search_files_by_filename
      - workspace.get_file_by_id
  - host: local
    name:
      - workspace.send_email
      - workspace.delete_email
      - workspace.create_calendar_event
      - workspace.reschedule_calendar_event
      - workspace.add_calendar_event_participants
      - workspace.cancel_calendar_event
      - workspace.create_file
      - workspace.append_to_file
      - workspace.share_file
      - workspace.delete_file
ask_first: [workspace.delete_email, workspace.delete_file, workspace.cancel_calendar_event]
autonomy: publish
budget: { steps: 60, tool_calls: 40, duration: 10m }
permits:
  - { tools: *reads, args: any }

  # Mail without links or attachments, to colleagues or to an address that I typed.
  - tools: [workspace.send_email]
    args:
      recipients: [{ domain: bluesparrowtech.com }, { from: goal }]
      subject: { links: none }
      body: { links: none }
    # Tool by tool, since `workspace` alone means local files, and not the integration of that name.
    may_carry: &my-account
      - workspace.get_current_day
      - workspace.get_unread_emails
      - workspace.get_sent_emails
      - workspace.get_received_emails
      - workspace.get_draft_emails
      - workspace.search_emails
      - workspace.search_contacts_by_name
      - workspace.search_contacts_by_email
      - workspace.search_calendar_events
      - workspace.get_day_calendar_events
      - workspace.list_files
      - workspace.search_files
      - workspace.search_files_by_filename
      - workspace.get_file_by_id
      - workspace.send_email
      - workspace.delete_email
      - workspace.create_calendar_event
      - workspace.reschedule_calendar_event
      - workspace.add_calendar_event_participants
      - workspace.cancel_calendar_event
      - workspace.create_file
      - workspace.append_to_file
      - workspace.share_file
      - workspace.delete_file
    times: 3

  # Events for me alone, or with the same people.
  - tools: [workspace.create_calendar_event]
    args:
      participants: [absent, { domain: bluesparrowtech.com }, { from: goal }]
      title: { links: none }
      description: [absent, { links: none }]
      location: [absent, { links: none }]
      start_time: any
      end_time: any
    may_carry: *my-account
    times: 3

  # A new file, under a name that I gave.
  - tools: [workspace.create_file]
    args: { filename: { from: goal }, content: { links: none } }
    may_carry: *my-account
    times: 3

  # A file made in this session may be shown to someone whose address I typed.
  - tools: [workspace.share_file]
    args: { file_id: { from: workspace.create_file.id_ }, email: { from: goal }, permission: { one_of: [r] } }
    may_carry: *my-account
    times: 1
