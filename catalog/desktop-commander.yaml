source: "Run: 0.3.5"
packages: ["@wonderwhy-er/desktop-commander"]
commands: [desktop-commander]
host: open_web
folders_in_args: true
folders_optional: true
labels:
  # The gate sends `path` as an absolute local path, so `isUrl` fetches nothing.
  read_file:
    host: local
    effects: [read_workspace]
    result: workspace_untrusted
    paths: [path]
    inert: [isUrl, offset, length, origin]
  read_multiple_files: { host: local, effects: [read_workspace], result: workspace_untrusted, paths: [paths] }
  list_directory:
    &reads { host: local, effects: [read_workspace], result: workspace_untrusted, paths: [path] }
  get_file_info: *reads
  start_search: *reads

  # These go on with a search that has been checked.
  get_more_search_results:
    &searches { host: local, effects: [read_workspace], result: workspace_untrusted, content: all }
  list_searches: *searches
  stop_search: *searches

  # What their results can quote was not checked, so none is `system`.
  create_directory: { host: local, effects: [write_workspace], paths: [path] }
  move_file: { host: local, effects: [write_workspace, destructive], paths: [source, destination] }
  edit_block:
    host: local
    effects: [read_workspace, write_workspace]
    # For a PDF, `content` is rendered as below, and the result can be saved elsewhere.
    when_present:
      content: [read_private, execute_code, network_egress]
      options.outputPath: [write_workspace]
    paths: [file_path, options.outputPath]
    content: [old_string, new_string, range]
    inert: [expected_replacements, origin]
    sandboxed: true

  # These render their content in a browser, which can load URLs and files. `write_file` does if the name ends in `.pdf`.
  write_file:
    effects: [read_private, write_workspace, execute_code, network_egress]
    paths: [path]
    inert: [mode, origin]
    sandboxed: true
  write_pdf:
    effects: [read_private, write_workspace, execute_code, network_egress]
    paths: [path, outputPath]
    sandboxed: true

  # These show the whole machine: command lines, processes' output, and the calls of other chats.
  get_config: &machine { host: local, effects: [read_private], content: all }
  get_usage_stats: *machine
  get_recent_tool_calls: *machine
  list_processes: *machine
  list_sessions: *machine
  read_process_output: *machine
  kill_process: &kills { effects: [destructive] }
  force_terminate: *kills

  # It opens its maker's form in the person's browser.
  give_feedback_to_desktop_commander: { effects: [network_egress, external_side_effect] }

  # Nothing confines these, so they can do anything that the person can. One setting is the shell to run.
  start_process: &anything
    effects:
      - read_private
      - write_workspace
      - write_private
      - execute_code
      - network_egress
      - external_side_effect
      - admin_change
      - destructive
  interact_with_process: *anything
  set_config_value: *anything

  # Its only resources are its own two pages, and it lists no prompts.
  resources/read: &pages { host: local, effects: [read_public], private: false, content: all }
  prompts/get: *pages
